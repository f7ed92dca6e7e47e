//! Trains a small model of each kind and with each optimizer, and writes them into the directory that the first argument
//! names. The files are the same on every processor.

use std::error::Error;
use std::path::PathBuf;

use sand_data::{Targets, Waveform};
use sand_train::{Recipe, RecipeOption, dataset_from_arrays};

const RECIPES: [(&str, &[(RecipeOption, &str)]); 7] = [
    ("adam", &[(RecipeOption::Hidden, "19,7"), (RecipeOption::Batch, "24")]),
    ("sgd", &[(RecipeOption::Optimizer, "sgd"), (RecipeOption::Activation, "tanh"), (RecipeOption::Hidden, "9")]),
    ("pattern-mode", &[(RecipeOption::Optimizer, "sgd"), (RecipeOption::Batch, "1"), (RecipeOption::Hidden, "5")]),
    (
        "rprop",
        &[(RecipeOption::Optimizer, "rprop"), (RecipeOption::Activation, "sigmoid"), (RecipeOption::Hidden, "9")],
    ),
    ("parker", &[(RecipeOption::Optimizer, "parker"), (RecipeOption::Hidden, "5")]),
    ("rbf", &[(RecipeOption::Net, "rbf"), (RecipeOption::Hidden, "6")]),
    ("kohonen", &[(RecipeOption::Net, "kohonen")]),
];

fn main() -> Result<(), Box<dyn Error>> {
    let output_directory = PathBuf::from(std::env::args_os().nth(1).ok_or("usage: train_each_net OUTPUT_DIRECTORY")?);
    let (rows, classes): (Vec<_>, _) = Waveform::new(1).take(200).map(|(row, class)| (row, class as u32)).unzip();
    let dataset = dataset_from_arrays(21, rows.as_flattened(), &Targets::Classes(classes))?;
    for (name, options) in RECIPES {
        let mut recipe = Recipe { epochs: Some(3), ..Recipe::default() };
        for &(option, value) in options {
            recipe.set_option(option, value)?;
        }
        let model = recipe.train(&dataset)?.model;
        std::fs::write(output_directory.join(name).with_extension("sand"), model.to_bytes()?)?;
    }
    Ok(())
}
