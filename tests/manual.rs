//! The manual pages.

mod common;

use common::Repo;

#[test]
fn there_is_a_page_for_the_program_and_one_for_each_command() {
    let repo = Repo::new("");
    assert!(repo.run("man").success().contains(".TH overlens 1"));
    repo.run("man --dir pages").success();
    assert!(repo.read("pages/overlens-build.1").contains(r"\-\-enable\-helm"));
}
