#[path = "src/builtins/indexer.rs"]
mod indexer;

fn main() {
    indexer::run();
}
