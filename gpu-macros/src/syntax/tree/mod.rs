//! Reads tokens and syn's trees, and knows nothing of kernels. Here are the small questions about a tree.

pub mod grouping;
pub mod limits;

use proc_macro2::{TokenStream, TokenTree};
use syn::Type;
use syn::ext::IdentExt;
use syn::visit_mut::{self, VisitMut};

/// Calls back for each part of a tree. Every visitor costs build time, so this one is shared.
pub struct Parts<'a>(pub &'a mut dyn FnMut(Part));

pub enum Part<'a> {
    Expr(&'a syn::Expr),
    Binding(&'a syn::PatIdent),
    Macro(&'a syn::Macro),
}

impl VisitMut for Parts<'_> {
    fn visit_expr_mut(&mut self, it: &mut syn::Expr) {
        self.0(Part::Expr(it));
        visit_mut::visit_expr_mut(self, it);
    }

    fn visit_pat_ident_mut(&mut self, it: &mut syn::PatIdent) {
        self.0(Part::Binding(it));
        visit_mut::visit_pat_ident_mut(self, it);
    }

    fn visit_macro_mut(&mut self, it: &mut syn::Macro) {
        self.0(Part::Macro(it));
    }
}

/// The names that a pattern binds.
pub fn bindings(pattern: &syn::Pat) -> Vec<syn::PatIdent> {
    let mut found = Vec::new();
    Parts(&mut |part| {
        if let Part::Binding(it) = part {
            found.push(it.clone());
        }
    })
    .visit_pat_mut(&mut pattern.clone());
    found
}

/// The path with no `::<..>` after its last name.
pub fn without_generics(path: &syn::Path) -> syn::Path {
    let mut path = path.clone();
    path.segments.last_mut().into_iter().for_each(|it| it.arguments = syn::PathArguments::None);
    path
}

/// The path with no `::<..>` at all.
pub fn names_only(path: &syn::Path) -> syn::Path {
    let mut path = path.clone();
    path.segments.iter_mut().for_each(|it| it.arguments = syn::PathArguments::None);
    path
}

/// The name before the last, as `Owner` in `Owner::name`.
pub fn owner_name(path: &syn::Path) -> Option<&syn::Ident> {
    path.segments.iter().rev().nth(1).map(|it| &it.ident)
}

/// Those bounds of a range that are written.
pub fn range_bounds(range: &syn::ExprRange) -> impl Iterator<Item = &syn::Expr> {
    [&range.start, &range.end].into_iter().flatten().map(|it| &**it)
}

pub fn is_inclusive(limits: syn::RangeLimits) -> bool {
    matches!(limits, syn::RangeLimits::Closed(_))
}

pub fn where_predicates(
    generics: &syn::Generics,
) -> impl Iterator<Item = &syn::WherePredicate> + Clone {
    generics.where_clause.iter().flat_map(|clause| &clause.predicates)
}

/// The bounds of a type parameter, both beside it and in the `where` clause.
pub fn bounds_of<'a>(generics: &'a syn::Generics, name: &str) -> Vec<&'a syn::TypeParamBound> {
    let inline = generics.type_params().filter(|it| it.ident == name).map(|it| &it.bounds);
    let later = where_predicates(generics).filter_map(|predicate| {
        let syn::WherePredicate::Type(it) = predicate else { return None };
        (type_name(&it.bounded_ty)? == name).then_some(&it.bounds)
    });
    inline.chain(later).flatten().collect()
}

/// Looks through parentheses, and the invisible ones of `macro_rules!`.
pub fn bare(mut expr: &syn::Expr) -> &syn::Expr {
    loop {
        match expr {
            syn::Expr::Paren(it) => expr = &it.expr,
            syn::Expr::Group(it) => expr = &it.expr,
            _ => return expr,
        }
    }
}

/// The expression's name, if it is a single identifier.
pub fn ident_of(expr: &syn::Expr) -> Option<&syn::Ident> {
    match bare(expr) {
        syn::Expr::Path(it) if it.qself.is_none() => it.path.get_ident(),
        _ => None,
    }
}

/// The operand of `*operand`.
pub fn dereferenced(expr: &syn::Expr) -> Option<&syn::Expr> {
    match bare(expr) {
        syn::Expr::Unary(it) if matches!(it.op, syn::UnOp::Deref(_)) => Some(&it.expr),
        _ => None,
    }
}

/// The operand of `&operand` or `&mut operand`, or else the expression itself.
pub fn referent(expr: &syn::Expr) -> &syn::Expr {
    if let syn::Expr::Reference(it) = bare(expr) { &it.expr } else { expr }
}

/// Looks through any number of `&`s, and through parentheses.
pub fn without_references(expr: &syn::Expr) -> &syn::Expr {
    match bare(expr) {
        syn::Expr::Reference(it) => without_references(&it.expr),
        other => other,
    }
}

pub fn is_capitalised(ident: &syn::Ident) -> bool {
    ident.to_string().trim_start_matches('_').starts_with(char::is_uppercase)
}

/// The path that a chain of fields starts from, as `self` in `self.a.b`.
pub fn chain_root(node: &syn::Expr) -> Option<&syn::ExprPath> {
    match bare(node) {
        syn::Expr::Path(it) => Some(it),
        syn::Expr::Field(it) => chain_root(&it.base),
        _ => None,
    }
}

/// The path that a chain of fields and dereferences starts from, as `k` in `(*k).scale`.
pub fn capture_root(node: &syn::Expr) -> Option<&syn::Expr> {
    match bare(node) {
        path @ syn::Expr::Path(_) => Some(path),
        syn::Expr::Field(it) => capture_root(&it.base),
        _ => capture_root(dereferenced(node)?),
    }
}

/// The first identifier among the tokens that is `wanted`.
pub fn find_ident(
    tokens: TokenStream,
    wanted: &impl Fn(&syn::Ident) -> bool,
) -> Option<syn::Ident> {
    tokens.into_iter().find_map(|token| match token {
        TokenTree::Ident(ident) => wanted(&ident).then_some(ident),
        TokenTree::Group(group) => find_ident(group.stream(), wanted),
        _ => None,
    })
}

/// Whether the path is written like a unit variant or struct, whose generics only its use may tell.
pub fn is_variant_name(node: &syn::Expr) -> bool {
    let syn::Expr::Path(it) = bare(node) else { return false };
    it.path.segments.last().is_some_and(|it| {
        is_capitalised(&it.ident) && it.ident.to_string().contains(char::is_lowercase)
    })
}

/// Whether the expression starts from a path that is written like a constant's.
pub fn is_constant_name(node: &syn::Expr) -> bool {
    let Some(syn::Expr::Path(root)) = capture_root(node) else { return false };
    root.path.segments.last().is_some_and(|it| !it.ident.to_string().contains(char::is_lowercase))
}

pub fn attribute<'a>(attrs: &'a [syn::Attribute], name: &str) -> Option<&'a syn::Attribute> {
    attrs.iter().find(|attr| attr.path().is_ident(name))
}

pub fn bare_type(mut ty: &Type) -> &Type {
    loop {
        match ty {
            Type::Group(it) => ty = &it.elem,
            Type::Paren(it) => ty = &it.elem,
            _ => return ty,
        }
    }
}

/// The last name in a type's path.
pub fn type_name(ty: &Type) -> Option<String> {
    match bare_type(ty) {
        Type::Path(it) => Some(it.path.segments.last()?.ident.to_string()),
        _ => None,
    }
}

pub fn is_among(table: &[(&str, usize)], call: &syn::ExprMethodCall) -> bool {
    table.iter().any(|(name, arity)| call.method == name && call.args.len() == *arity)
}

pub fn member_name(member: &syn::Member) -> String {
    match member {
        syn::Member::Named(name) => name.unraw().to_string(),
        syn::Member::Unnamed(it) => it.index.to_string(),
    }
}

/// The path that a call names.
pub fn called_path(node: &syn::Expr) -> Option<&syn::ExprPath> {
    let syn::Expr::Call(call) = node else { return None };
    if let syn::Expr::Path(path) = bare(&call.func) { Some(path) } else { None }
}

/// The name of the method or function that a call names.
pub fn called_name(node: &syn::Expr) -> Option<&syn::Ident> {
    match node {
        syn::Expr::MethodCall(it) => Some(&it.method),
        _ => Some(&called_path(node)?.path.segments.last()?.ident),
    }
}

pub fn has_generics(path: &syn::Path) -> bool {
    path.segments.iter().any(|it| !it.arguments.is_none())
}

/// Makes every lifetime `'static`, and gives that to each `&` that has none. Hidden items only infer types.
pub fn with_static_lifetimes(tokens: TokenStream) -> TokenStream {
    let (mut done, mut tokens) = (TokenStream::new(), tokens.into_iter().peekable());
    let is = |token: Option<&TokenTree>, sign: char| matches!(token, Some(TokenTree::Punct(it)) if it.as_char() == sign);
    while let Some(token) = tokens.next() {
        let span = token.span();
        match &token {
            TokenTree::Group(it) if it.delimiter() != proc_macro2::Delimiter::Brace => {
                let mut group =
                    proc_macro2::Group::new(it.delimiter(), with_static_lifetimes(it.stream()));
                group.set_span(span);
                done.extend([TokenTree::Group(group)]);
            }
            _ if is(Some(&token), '\'') => {
                tokens.next();
                done.extend(quote::quote_spanned!(span=> 'static));
            }
            _ if is(Some(&token), '&') && !is(tokens.peek(), '\'') => {
                done.extend(quote::quote_spanned!(span=> &'static))
            }
            _ => done.extend([token]),
        }
    }
    done
}

/// Whether a type is written with a reference or a lifetime.
pub fn has_lifetime(ty: &impl quote::ToTokens) -> bool {
    ty.to_token_stream().to_string().contains(['&', '\''])
}
