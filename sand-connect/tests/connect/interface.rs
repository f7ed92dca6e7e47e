//! The `interface` section of run scripts.

use sand_connect::{Error, MonitorKind, Options, Predefined, Simulator, Source, Training};
use sand_data::{Dataset, Reader, Table};
use sand_train::TrainingSet;

fn compile_with_interface(section: &str) -> Result<Simulator, Error> {
    let [source, script] = Predefined::find("backprop").unwrap().sources();
    let plain = script.text.split("interface is").next().unwrap();
    Simulator::compile(source, Source::new("my.run", format!("{plain}{section}")))
}

#[test]
fn a_script_without_an_interface_gets_a_default_dialogue_and_panel() {
    let simulator = compile_with_interface("").unwrap();
    assert_eq!(simulator.interface().menus[0].items[0].parameters, ["hidden", "rate", "epochs"]);
    assert_eq!(simulator.interface().panels[0].monitors[0].kind, MonitorKind::Curve);
}

#[test]
fn interface_errors_name_the_script_and_the_cause() {
    let cases = [
        (r#"menu "M" is dialogue "D" sets hiden; end;"#, "did you mean `hidden`"),
        (r#"menu "M" is action "A" do end; action "A" do end; end;"#, "another action"),
        (r#"panel "P" is weights "W" of Hid.bias; end;"#, "Hid.I.w"),
        (r#"panel "P" is value "V" of Hid.bias; end;"#, "expected real"),
        (r#"panel "P" is curve "C" of t[0]; end;"#, "`t` is not declared"),
        (r#"panel "P" is pie "P"; end;"#, "a monitor starts with"),
        (r#"panel "P" is"#, "the end of the file"),
    ];
    for (section, expected_text) in cases {
        let error = compile_with_interface(&format!("interface is {section} end;")).unwrap_err();
        assert!(error.diagnostics()[0].file == "my.run" && error.to_string().contains(expected_text), "{error}");
    }
}

#[test]
fn monitors_read_the_network_and_actions_change_it() {
    let simulator = compile_with_interface(
        r#"interface is
             menu "M" is action "Raise" do Out.bias := 3; end; end;
             panel "P" is value "V" of sum(Out.bias) + x[0]; end;
           end;"#,
    )
    .unwrap();
    let reader = Reader::from_stream("t", &b"a,class\n1,yes\n2,no\n"[..], &Default::default()).unwrap();
    let dataset = Dataset::new(Table::load(reader, |_| {}).unwrap(), &Default::default()).unwrap();
    let mut training = Training::new(&simulator, &TrainingSet::whole(&dataset), &Options::default()).unwrap();
    let model = training.model();
    let monitor = &simulator.interface().panels[0].monitors[0];
    assert_eq!(model.evaluate_monitor(monitor, &[0.5]).unwrap(), Some(vec![0.5]));
    model.run_action("Raise").unwrap();
    assert_eq!(model.evaluate_monitor(monitor, &[0.5]).unwrap(), Some(vec![6.5]));
    assert!(model.run_action("Lower").is_err());
}
