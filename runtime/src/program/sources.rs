//! Puts a program's source where debuggers and profilers can read it.

use std::fs;
use std::io;
use std::path::{self, Path, PathBuf};

use davit_ir::Module;
use davit_system::os;
use xxhash_rust::xxh3::xxh3_64;

/// What a file is called whose name could not be a file's, as that of the program's own text.
const PLAIN_NAME: &str = "source.cl";

/// Gives each file of a module with debug information its whole path. One that is on no disk is first written out.
pub(super) fn place(module: &mut Module) {
    for (file, text) in std::mem::take(&mut module.debug.listings) {
        let name = Path::new(&module.files[file]);
        // A debugger's needs are no reason to fail a build.
        if let Ok(path) = if name.is_file() { path::absolute(name) } else { write(name, &text) } {
            module.files[file] = path.to_string_lossy().into();
        }
    }
}

/// The folder is named for the text, so that building it again adds nothing.
fn write(name: &Path, text: &[u8]) -> io::Result<PathBuf> {
    let name = name.file_name().filter(|name| !name.as_encoded_bytes().starts_with(b"<"));
    let folder = os::own_temporary_folder()?.join(format!("source-{:016x}", xxh3_64(text)));
    let path = folder.join(name.unwrap_or(PLAIN_NAME.as_ref()));
    if !path.exists() {
        fs::create_dir_all(folder)?;
        fs::write(&path, text)?;
    }
    Ok(path)
}
