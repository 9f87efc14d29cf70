//! What depends on a loader that reads `.icd` files, on signals and on a shell.

mod debugging;
mod doctor;
mod install;
mod manual;
mod mpi;
mod run;
