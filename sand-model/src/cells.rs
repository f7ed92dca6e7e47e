//! A model's patterns from rows of plain numbers, for programs that have no table to read.

use sand_data::Encoding;

use crate::Model;
use crate::error::{Result, invalid, require};

impl Model {
    /// The numbers in a row for [`encode`](Self::encode): one for each column that the model uses.
    pub fn cell_count(&self) -> usize {
        self.preprocessor().map_or(self.input_count(), |preprocessor| preprocessor.inputs.len())
    }

    /// Returns the net's patterns for whole rows of `cells`, which are in the columns' own units. A nominal column
    /// takes the index of its category, and NaN is a missing cell. `buffer` is used only if the cells need encoding.
    ///
    /// # Errors
    /// If a missing cell has no fill value, or a category index is out of range.
    pub fn encode<'a>(&self, cells: &'a [f32], buffer: &'a mut Vec<f32>) -> Result<&'a [f32]> {
        buffer.clear();
        match self.preprocessor() {
            None if self.fills().is_none() => return Ok(cells),
            None => buffer.extend_from_slice(cells),
            Some(preprocessor) => {
                for (index, (&cell, column)) in cells.iter().zip(preprocessor.inputs.iter().cycle()).enumerate() {
                    let row = index / self.cell_count();
                    let name = &column.name;
                    match &column.encoding {
                        Encoding::Numeric { .. } => {
                            let feature = column.encoding.encode_number(cell.into());
                            buffer.push(feature.map_err(|error| invalid!("row {row}, column {name:?}: {error}"))?);
                        }
                        Encoding::Nominal { categories, fill } => {
                            let category_count = categories.len();
                            let is_valid =
                                cell.is_nan() || (cell.fract() == 0.0 && (0.0..category_count as f32).contains(&cell));
                            require!(
                                is_valid,
                                "row {row} has {cell} for {name:?}, whose {category_count} categories count from 0"
                            );
                            let category = if cell.is_nan() { *fill } else { Some(cell as usize) };
                            buffer.extend((0..category_count).map(|other| f32::from(Some(other) == category)));
                        }
                    }
                }
            }
        }
        self.fill_missing(buffer);
        Ok(buffer)
    }
}

#[cfg(test)]
mod tests {
    use sand_data::{Encoding, InputColumn, Preprocessor};
    use sand_net::{Kohonen, Matrix};

    use crate::Model;

    #[test]
    fn cells_are_standardised_encoded_and_filled() {
        let numeric = Encoding::Numeric { fill: Some(14.0), offset: 10.0, scale: 2.0, valid_range: None };
        let nominal = Encoding::Nominal { categories: vec!["red".into(), "green".into()], fill: Some(0) };
        let inputs = [("size", numeric), ("colour", nominal)];
        let inputs = inputs.map(|(name, encoding)| InputColumn { name: name.into(), encoding }).into();
        let model = Model::new(Kohonen::new(Matrix::new(1, 3, vec![0.0; 3]).unwrap()));
        let model = model
            .with_preprocessor(Preprocessor {
                inputs,
                target: None,
                table_columns: Vec::new(),
                notations: Default::default(),
            })
            .unwrap();
        let buffer = &mut Vec::new();
        assert_eq!(model.encode(&[11.0, 1.0, f32::NAN, f32::NAN], buffer).unwrap(), [0.5, 0.0, 1.0, 2.0, 1.0, 0.0]);
        assert!(model.encode(&[11.0, 2.0], buffer).unwrap_err().to_string().contains("\"colour\""));
    }
}
