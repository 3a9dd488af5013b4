//! `forebode header`

use super::status;

pub fn run() -> anyhow::Result<u8> {
    crate::analysis::print(forebode_frontend::HEADER).map(|()| status::CLEAN)
}
