#[path = "src/builtins/indexer.rs"]
mod indexer;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    indexer::run();
    println!("cargo::rerun-if-changed=src/syntax/grammar.lalrpop");
    lalrpop::Configuration::new().use_cargo_dir_conventions().process()
}
