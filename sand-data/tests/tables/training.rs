//! Roles, fitting and transforming.

use sand_data::{Dataset, Encoding, ExclusionReason, Preprocessor, Role, RoleOptions, Roles, Target, Targets, Task};

use crate::{assert_mentions, load_table, to_strings};

pub fn create_dataset(text: &str, options: &RoleOptions) -> Dataset {
    Dataset::new(load_table(text).unwrap(), options).unwrap()
}

pub fn fit_table(text: &str) -> Preprocessor {
    let dataset = create_dataset(text, &RoleOptions::default());
    dataset.fit(dataset.rows()).unwrap()
}

#[test]
fn held_out_rows_do_not_leak_into_the_fit() {
    let dataset = create_dataset("x,k,y\n1,a,p\n3,b,q\n?,b,p\n1000,c,q\n5,?,p\n", &RoleOptions::default());
    let preprocessor = dataset.fit(&[0, 1, 2]).unwrap();
    assert_eq!(
        preprocessor.inputs[0].encoding,
        Encoding::Numeric { fill: Some(2.0), offset: 2.0, scale: 1.0, valid_range: None }
    );
    let examples = dataset.transform(&preprocessor, &[4, 3, 2]).unwrap();
    // A missing category is the commonest, an unseen one is all zeros, and a missing number is the mean.
    assert_eq!(examples.features, [3.0, 0.0, 1.0, 998.0, 0.0, 0.0, 0.0, 0.0, 1.0]);
    assert_eq!(examples.targets, Targets::Classes(vec![0, 1, 0]));
}

#[test]
fn huge_offsets_huge_sizes_and_constants_are_standardised() {
    let text = "t,near,huge,flat,y\n1700000000001,1000.00001,1e300,0.1,a\n1700000000003,1000.00003,3e300,0.1,b\n";
    let examples = create_dataset(text, &RoleOptions::default()).transform(&fit_table(text), &[0, 1]).unwrap();
    assert_eq!(examples.features, [-1.0, -1.0, -1.0, 0.0, 1.0, 1.0, 1.0, 0.0]);
}

#[test]
fn several_targets_are_standardised_and_rows_without_one_left_out() {
    let options = RoleOptions { target: to_strings(&["V,1"]), weight: Some("w".into()), ..Default::default() };
    let dataset = create_dataset("u,x,v,w\n10,1.5,0,2\n30,2.5,4,0.5\n?,3.5,9,1\n7,1,7,0\n", &options);
    assert_eq!(dataset.rows(), [0, 1]);
    let preprocessor = dataset.fit(dataset.rows()).unwrap();
    let examples = dataset.transform(&preprocessor, dataset.rows()).unwrap();
    assert_eq!(
        (examples.targets, examples.weights),
        (Targets::Values(vec![-1.0, -1.0, 1.0, 1.0]), Some(vec![2.0, 0.5]))
    );
    let Some(Target::Numeric { columns }) = preprocessor.target else { panic!("the target is numeric") };
    assert_eq!((columns[0].restore(1.0), columns[1].restore(0.5)), (4.0, 25.0));
}

#[test]
fn numbers_and_one_hot_outputs_are_classes_on_request() {
    let classify = RoleOptions { task: Task::Classify, ..Default::default() };
    let text = "x,y\n1,10\n2,-5\n3,0.1\n4,10.0\n";
    assert_eq!(create_dataset(text, &RoleOptions::default()).classes(), None);
    assert_eq!(create_dataset(text, &classify).classes().unwrap().labels, ["-5", "0.1", "10"]);
    assert_eq!(create_dataset("2 1 2\n5\n0 1\n6\n1 0\n", &classify).classes().unwrap().of_row, [1, 0]);
}

#[test]
fn spellings_of_one_class_are_one_class_but_short_codes_keep_their_case() {
    let text = "x,y\n1,café\n2,\" café \"\n3,CAFÉ\n4,cafe\u{301}.\n5,Aa\n6,aa\n";
    let dataset = create_dataset(text, &RoleOptions::default());
    let classes = dataset.classes().unwrap();
    assert_eq!((&classes.labels, &classes.counts), (&to_strings(&["Aa", "aa", "café"]), &vec![1, 1, 4]));
}

#[test]
fn identifiers_free_text_and_empty_columns_are_left_out_unless_included() {
    let rows: String = (0..30).map(|n| format!("{n},{},person {n},,{n},{}\n", 7 * n, n % 2)).collect();
    let table = load_table(format!(",PartId,name,note,year,y\n{rows}")).unwrap();
    let uppercase_table = load_table(format!("PARTID,size,name,note,year,y\n{rows}")).unwrap();
    assert_eq!(
        Roles::choose(&uppercase_table, &RoleOptions::default()).unwrap().columns[0],
        Role::LeftOut(ExclusionReason::RowIndex)
    );
    let inputs = |options| Roles::choose(&table, &options).unwrap().with_role(Role::Input).collect::<Vec<_>>();
    assert_eq!(inputs(RoleOptions::default()), [4]);
    assert_eq!(
        inputs(RoleOptions { include: to_strings(&["partid"]), ignore: to_strings(&["5"]), ..Default::default() }),
        [1]
    );
}

#[test]
fn unsupervised_learning_excludes_a_last_column_of_classes_but_not_one_of_numbers() {
    let options = RoleOptions { task: Task::Unsupervised, ..Default::default() };
    for (text, width) in [("a,b\n1.5,x\n2.5,?\n", 1), ("a,b\n1.5,3\n2.5,4\n", 2)] {
        let preprocessor = create_dataset(text, &options).fit(&[0, 1]).unwrap();
        assert_eq!((preprocessor.width(), preprocessor.target), (width, None));
    }
}

#[test]
fn a_table_with_nothing_to_learn_is_refused() {
    let get_error_message =
        |text, options: RoleOptions| Dataset::new(load_table(text).unwrap(), &options).unwrap_err().to_string();
    assert_mentions(&get_error_message("x,y\n1,a\n2,a\n", RoleOptions::default()), &["\"y\"", "same class"]);
    assert_mentions(&get_error_message("x,y\n1,?\n2,?\n", RoleOptions::default()), &["missing in every row"]);
    assert_mentions(&get_error_message("y\n1\n2\n", RoleOptions::default()), &["input"]);
    let text = "x,w,y\n1,-1,a\n2,1,b\n";
    assert_mentions(
        &get_error_message(text, RoleOptions { task: Task::Regress, ..Default::default() }),
        &["needs numbers"],
    );
    assert_mentions(
        &get_error_message(text, RoleOptions { weight: Some("w".into()), ..Default::default() }),
        &["row 1", "negative"],
    );
    let error =
        Roles::choose(&load_table(text).unwrap(), &RoleOptions { target: to_strings(&["z"]), ..Default::default() });
    assert_mentions(&error.unwrap_err().to_string(), &["no column \"z\"", "\"x\", \"w\", \"y\""]);
}

#[test]
fn the_stored_form_is_stable_and_corruption_is_detected() {
    let stored = r#"{"inputs":[{"name":"x","encoding":{"numeric":{"fill":2.0,"offset":2.0,"scale":1.0}}},
        {"name":"k","encoding":{"nominal":{"categories":["a","b"],"fill":0}}}],
        "target":{"classes":{"name":"y","labels":["p","q"]}},"table_columns":["x","k","y"]}"#;
    let parse = |json: &str| serde_json::from_str::<Preprocessor>(json).unwrap();
    assert_eq!(parse(stored), fit_table("x,k,y\n1,a,p\n3,b,q\n"));
    for (from, to) in
        [("\"scale\":1.0", "\"scale\":0"), ("\"fill\":0", "\"fill\":2"), ("\"q\"", "\"p\""), ("\"a\",\"b\"", "")]
    {
        assert!(parse(&stored.replace(from, to)).validate().is_err(), "{to}");
    }
}
