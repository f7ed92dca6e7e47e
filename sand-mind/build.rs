//! Makes cargo embed the page again when a file is added to `web/`.

fn main() {
    if std::env::var("PROFILE").is_ok_and(|profile| profile == "release") {
        println!("cargo::rerun-if-changed=web");
    }
    println!("cargo::rerun-if-changed=build.rs");
}
