//! No module imports a sibling that imports it back, however indirectly.

use std::{
    collections::{BTreeMap, BTreeSet, VecDeque},
    fs,
    path::Path,
};

use syn::{Item, ItemMod, ItemUse, UseTree, visit::Visit};

const CRATE_ROOTS: [&str; 4] =
    ["src/lib.rs", "benches/bill/main.rs", "benches/checks/main.rs", "benches/speed/main.rs"];

/// A path from the crate's root, or as it is written.
type Names = Vec<String>;
/// For each module, the siblings that it or anything inside it imports from.
type Graph = BTreeMap<Names, BTreeSet<Names>>;

#[derive(Default)]
struct Module {
    /// Every path in a `use` item or in the code.
    paths: Vec<Names>,
    /// The path behind each name that a `use` item brings in.
    imported: BTreeMap<String, Names>,
    /// The paths before each `::*`.
    globs: Vec<Names>,
    defined: BTreeSet<String>,
}

/// Collects the modules of one crate, leaving out its unit tests.
struct Crate<'a> {
    /// The text of a module that has its own file, if that is to be checked.
    source_of: &'a dyn Fn(&[String], &ItemMod) -> Option<String>,
    modules: BTreeMap<Names, Module>,
    current: Names,
}

impl Visit<'_> for Crate<'_> {
    fn visit_item(&mut self, item: &Item) {
        self.module().defined.extend(defined_name(item));
        syn::visit::visit_item(self, item);
    }

    fn visit_item_mod(&mut self, item: &ItemMod) {
        if attribute(item, "cfg").any(|condition| condition == "test") {
            return;
        }
        self.current.push(item.ident.to_string());
        self.module();
        if item.content.is_some() {
            syn::visit::visit_item_mod(self, item);
        } else if let Some(source) = (self.source_of)(&self.current, item) {
            self.visit_file(&syn::parse_file(&source).unwrap());
        }
        self.current.pop();
    }

    fn visit_item_use(&mut self, item: &ItemUse) {
        self.add_use(&[], &item.tree);
    }

    fn visit_path(&mut self, path: &syn::Path) {
        self.module().paths.push(path.segments.iter().map(|segment| segment.ident.to_string()).collect());
        syn::visit::visit_path(self, path);
    }
}

impl Crate<'_> {
    fn module(&mut self) -> &mut Module {
        self.modules.entry(self.current.clone()).or_default()
    }

    fn add_use(&mut self, prefix: &[String], tree: &UseTree) {
        let joined = |name: &syn::Ident| [prefix, &[name.to_string()]].concat();
        let (name, path) = match tree {
            UseTree::Path(path) => return self.add_use(&joined(&path.ident), &path.tree),
            UseTree::Group(group) => return group.items.iter().for_each(|tree| self.add_use(prefix, tree)),
            UseTree::Glob(_) => {
                self.module().globs.push(prefix.to_vec());
                return self.module().paths.push(prefix.to_vec());
            }
            UseTree::Name(name) => (&name.ident, joined(&name.ident)),
            UseTree::Rename(rename) => (&rename.rename, joined(&rename.ident)),
        };
        self.module().paths.push(path.clone());
        self.module().imported.insert(name.to_string(), path);
    }

    /// The module that defines what `path` names, through any re-exports. A path into another crate stays at `from`.
    fn resolve(&self, from: &[String], path: &[String]) -> Names {
        let mut module = from.to_vec();
        for (index, name) in path.iter().enumerate() {
            let child = [&module[..], std::slice::from_ref(name)].concat();
            match name.as_str() {
                "crate" => module.clear(),
                "super" => drop(module.pop()),
                "self" => {}
                _ if self.modules.contains_key(&child) => module = child,
                _ => {
                    let Some(original) = self.original(&module, name).filter(|_| index > 0) else { break };
                    return self.resolve(&module, &[&original, &path[index + 1..]].concat());
                }
            }
        }
        module
    }

    /// What `name` stands for in `module`, if a `use` item brought it there.
    fn original(&self, module: &[String], name: &String) -> Option<Names> {
        let Module { imported, globs, .. } = &self.modules[module];
        // `use foo::foo` names another crate.
        let by_name = imported.get(name).filter(|path| path[0] != *name).cloned();
        by_name.or_else(|| {
            let defines = |glob: &&Names| {
                let child = self
                    .modules
                    .get(&[module, glob.strip_prefix(&["self".to_owned()]).unwrap_or(glob)].concat());
                child.is_some_and(|child| child.defined.contains(name))
            };
            Some([&globs.iter().find(defines)?[..], std::slice::from_ref(name)].concat())
        })
    }

    fn graph(&self) -> Graph {
        let mut graph = Graph::new();
        for (from, module) in &self.modules {
            for to in module.paths.iter().map(|path| self.resolve(from, path)) {
                // A module and its ancestor never differ, so imports between them are no edge.
                if let Some(depth) = from.iter().zip(&to).position(|(from, to)| from != to) {
                    graph.entry(from[..=depth].to_vec()).or_default().insert(to[..=depth].to_vec());
                }
            }
        }
        graph
    }
}

fn defined_name(item: &Item) -> Option<String> {
    let name = match item {
        Item::Const(item) => &item.ident,
        Item::Enum(item) => &item.ident,
        Item::Fn(item) => &item.sig.ident,
        Item::Static(item) => &item.ident,
        Item::Struct(item) => &item.ident,
        Item::Trait(item) => &item.ident,
        Item::Type(item) => &item.ident,
        _ => return None,
    };
    Some(name.to_string())
}

/// The arguments of each attribute with this name.
fn attribute(item: &ItemMod, name: &str) -> impl Iterator<Item = String> {
    let named = item.attrs.iter().filter(move |attribute| attribute.path().is_ident(name));
    named.filter_map(|attribute| Some(attribute.meta.require_list().ok()?.tokens.to_string()))
}

fn shortest_circle<'a>(graph: &'a Graph, start: &'a Names) -> Option<Vec<&'a Names>> {
    let (mut routes, mut seen) = (VecDeque::from([vec![start]]), BTreeSet::new());
    while let Some(route) = routes.pop_front() {
        for next in graph.get(*route.last()?).into_iter().flatten() {
            if next == start {
                return Some(route);
            }
            if seen.insert(next) {
                routes.push_back([&route[..], &[next]].concat());
            }
        }
    }
    None
}

/// The shortest circle through each module that is in one, as `a -> b -> a`.
fn circles(root: &str, source_of: &dyn Fn(&[String], &ItemMod) -> Option<String>) -> BTreeSet<String> {
    let mut krate = Crate { source_of, modules: BTreeMap::new(), current: Names::new() };
    krate.module();
    krate.visit_file(&syn::parse_file(root).unwrap());
    let graph = krate.graph();
    let describe = |mut circle: Vec<&Names>| {
        let first = (0..circle.len()).min_by_key(|&index| circle[index]).unwrap();
        circle.rotate_left(first);
        circle.iter().chain(&circle[..1]).map(|module| module.join("::")).collect::<Vec<_>>().join(" -> ")
    };
    graph.keys().filter_map(|start| shortest_circle(&graph, start)).map(describe).collect()
}

/// A module with one file for each system is the text of them all. One that is borrowed from another crate is left out.
fn read_module(folder: &Path, names: &[String], item: &ItemMod) -> Option<String> {
    if item.attrs.iter().any(|attribute| attribute.path().is_ident("path")) {
        return None;
    }
    // The children of `sandbox::os` lie in each system's folder.
    let [base, on_macos] =
        ["/linux/", "/macos/"].map(|system| folder.join(names.join("/").replace("/os/", system)));
    let per_system = attribute(item, "cfg_attr")
        .filter_map(|text| Some(base.with_file_name(text.split_once("path = ")?.1.trim_matches('"'))));
    let files = per_system.chain([base.with_extension("rs"), base.join("mod.rs")]);
    let files = files.chain((on_macos != base).then(|| on_macos.with_extension("rs")));
    let texts: Vec<_> = files.filter_map(|file| fs::read_to_string(file).ok()).collect();
    assert!(!texts.is_empty(), "no file found for the module {}", names.join("::"));
    // Inner attributes may only stand at the start of a file.
    let lines = texts.iter().flat_map(|text| text.lines());
    Some(
        lines
            .filter(|line| !line.starts_with("//!") && !line.starts_with("#!["))
            .collect::<Vec<_>>()
            .join("\n"),
    )
}

#[test]
fn no_modules_import_each_other() {
    let mut found = Vec::new();
    for root in CRATE_ROOTS {
        let file = Path::new(env!("CARGO_MANIFEST_DIR")).join(root);
        let source_of = |names: &[String], item: &ItemMod| read_module(file.parent().unwrap(), names, item);
        let circles = circles(&fs::read_to_string(&file).unwrap(), &source_of);
        found.extend(circles.iter().map(|circle| format!("{root}: {circle}")));
    }
    assert!(
        found.is_empty(),
        "these modules import each other:\n{}\nhint: move what both need into a module of its own",
        found.join("\n")
    );
}

#[test]
fn a_circle_is_found_through_re_exports_nested_modules_and_inline_paths() {
    let source = "
        mod a { mod inner { use crate::b::{self, B}; } }
        mod b { fn f() { crate::c::g() } }
        mod c { use super::a::*; }
        mod d {
            pub use one::*;
            pub use two::Two as Second;
            mod one { pub struct One; use super::Second; }
            mod two { use crate::d::One; }
        }";
    let expected = ["a -> b -> c -> a", "d::one -> d::two -> d::one"];
    assert_eq!(circles(source, &|_, _| None), expected.map(String::from).into());
}

#[test]
fn a_parents_own_items_and_unit_tests_make_no_circle() {
    let source = "
        use one::One;
        struct Shared;
        mod one { use super::{Shared, two::Two}; }
        mod two { use super::Shared; #[cfg(test)] mod tests { use crate::one::One; } }";
    assert_eq!(circles(source, &|_, _| None), BTreeSet::new());
}
