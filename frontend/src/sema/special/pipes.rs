//! The functions on pipes, which take any type of packet. `library/pipe.cl` does the work.

use davit_ir::{ImageAccess, Space};

use super::{Call, Checked, Checker, Node, Qualified, Qualifiers, Type};

#[derive(Clone, Copy)]
pub enum Form {
    Transfer(ImageAccess),
    /// With the library's function.
    Reserve(ImageAccess, &'static str),
    Commit(ImageAccess, &'static str),
    Count(&'static str),
}

/// For each size of group: how its functions' names start, and the library's two functions.
const GROUPS: [[&str; 3]; 3] = [
    ["work_group_", "__pipe_work_group_reserve", "__pipe_work_group_commit"],
    ["sub_group_", "__pipe_sub_group_reserve", "__pipe_sub_group_commit"],
    ["", "__pipe_reserve", "__pipe_commit"],
];

impl Form {
    pub fn named(name: &str) -> Option<Self> {
        use ImageAccess::{ReadOnly, WriteOnly};
        let (rest, [group, reserve, commit]) =
            GROUPS.into_iter().find_map(|it| Some((name.strip_prefix(it[0])?, it)))?;
        Some(match (group, rest) {
            ("", "read_pipe") => Self::Transfer(ReadOnly),
            ("", "write_pipe") => Self::Transfer(WriteOnly),
            ("", "get_pipe_num_packets") => Self::Count("__pipe_packets"),
            ("", "get_pipe_max_packets") => Self::Count("__pipe_capacity"),
            (_, "reserve_read_pipe") => Self::Reserve(ReadOnly, reserve),
            (_, "reserve_write_pipe") => Self::Reserve(WriteOnly, reserve),
            (_, "commit_read_pipe") => Self::Commit(ReadOnly, commit),
            (_, "commit_write_pipe") => Self::Commit(WriteOnly, commit),
            _ => return None,
        })
    }
}

impl<'t> Checker<'t> {
    pub(super) fn pipe_form(&mut self, form: Form, call: &mut Call<'_, 't>) -> Checked<Node<'t>> {
        let (count, needed) = match form {
            Form::Transfer(access) => (if call.arguments.len() == 4 { 4 } else { 2 }, Some(access)),
            Form::Reserve(access, _) | Form::Commit(access, _) => (2, Some(access)),
            Form::Count(_) => (1, None),
        };
        self.require_count(call, count)?;
        let mut args = self.arguments(call.arguments)?;
        let pipe = args[0].ty;
        let (Some(access), Some(packet)) = (pipe.pipe_access(), pipe.pointee()) else {
            return self.unfit(call, "a pipe", pipe);
        };
        let is_read = access == ImageAccess::ReadOnly;
        if needed.is_some_and(|needed| needed != access) {
            return self.unfit(call, if is_read { "a 'write_only' pipe" } else { "a 'read_only' pipe" }, pipe);
        }
        let memory = Qualified { ty: Type::Void, qualifiers: Qualifiers::in_space(Space::Global) };
        args[0] = self.converted(args[0], self.pointer_to(memory));
        let name = match form {
            Form::Transfer(_) => {
                let place = self.target(call, args[count - 1], is_read)?;
                if !place.object.ty.is_compatible(packet.ty) {
                    return self.unfit(call, &format!("a pointer to '{}'", packet.ty), place.address.ty);
                }
                args[count - 1] =
                    self.assigned(place.address, self.generic_pointer_to(Type::Void, !is_read), call.span)?;
                args.push(self.constant(Type::UINT, packet.ty.bytes()));
                if is_read { "__pipe_read" } else { "__pipe_write" }
            }
            Form::Reserve(_, name) => {
                args.push(self.constant(Type::UINT, is_read.into()));
                name
            }
            Form::Commit(_, name) | Form::Count(name) => name,
        };
        self.call_builtin(name, &args, call.span)
    }
}
