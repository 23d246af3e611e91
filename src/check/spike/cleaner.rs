//! Makes evidence fit to publish: it hides secrets, and where on this machine the workspace lies.

use std::path::{Path, PathBuf};

use regex::{Captures, Regex};
use serde_json::Value;

use crate::facts::Redactor;
use crate::process::path_pattern;

pub struct Cleaner {
    redactor: Redactor,
    /// The pattern of each folder, and what stands in for it.
    folders: Vec<(Regex, &'static str)>,
}

impl Cleaner {
    pub fn new(workspace: &Path, redactor: Redactor) -> Self {
        let pattern = |folder: PathBuf| {
            let pattern = format!(r"(?:^|file:///??|([^\w./-])){}([\w-]|\.\w)?", path_pattern(&folder));
            folder.parent().map(|_| Regex::new(&pattern).expect("the path is escaped"))
        };
        let folders = [(Some(workspace.to_owned()), "."), (std::env::home_dir(), "~")];
        Self {
            redactor,
            folders: folders.into_iter().filter_map(|(folder, short)| Some((pattern(folder?)?, short))).collect(),
        }
    }

    pub fn text(&self, text: &str) -> String {
        self.folders.iter().fold(self.redactor.text(text).into_owned(), |text, (pattern, short)| {
            let shorten = |found: &Captures| match found.get(2) {
                // The name goes on, so this is another folder.
                Some(_) => found[0].to_owned(),
                None => format!("{}{short}", found.get(1).map_or("", |before| before.as_str())),
            };
            pattern.replace_all(&text, shorten).into_owned()
        })
    }

    pub fn value(&self, value: &mut Value) {
        match value {
            Value::String(text) => *text = self.text(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.value(item)),
            Value::Object(fields) => fields.values_mut().for_each(|field| self.value(field)),
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_folder_itself_is_shortened() {
        let clean = |workspace: &str, text| Cleaner::new(Path::new(workspace), Redactor::default()).text(text);
        assert_eq!(clean("/x/shop", "/x/shop/a.ts (file:///x/shop/b.ts) in /x/shop."), "./a.ts (./b.ts) in ..");
        let others = "/x/shop-old/a.ts /x/shop.bak /x/shops /y/x/shop";
        assert_eq!(clean("/x/shop", "/x/Shop/a.ts") == "./a.ts", cfg!(windows));
        assert_eq!(clean("/x/shop", others), others);
        assert_eq!(clean("/x/shop (2)", "at /x/shop (2)/a.ts"), "at ./a.ts");
        assert_eq!(clean("/x/é shop", "at file:///x/%C3%A9%20shop/a.ts"), "at ./a.ts");
    }
}
