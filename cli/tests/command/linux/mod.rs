//! What depends on a loader that reads `.icd` files, on signals and on a shell.

mod doctor;
mod install;
mod mpi;
mod run;
