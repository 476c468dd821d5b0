//! The tests need an OpenCL device. One of them downloads distilgpt2, once.

mod command;
mod download;
mod plain;
mod tiny;
mod tokens;
