//! A set of an enumeration's values.

use std::fmt;
use std::marker::PhantomData;

pub trait Member: Copy {
    /// Less than 64.
    fn index(self) -> u32;
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Set<T>(u64, PhantomData<T>);

impl<T: Member> Set<T> {
    pub fn contains(self, member: T) -> bool {
        self.0 >> member.index() & 1 == 1
    }

    pub fn without(self, member: T) -> Self {
        Self(self.0 & !(1 << member.index()), PhantomData)
    }

    pub fn is_subset(self, other: Self) -> bool {
        self.0 & !other.0 == 0
    }
}

impl<T: Member> FromIterator<T> for Set<T> {
    fn from_iter<I: IntoIterator<Item = T>>(members: I) -> Self {
        Self(members.into_iter().fold(0, |bits, member| bits | 1 << member.index()), PhantomData)
    }
}

impl<T> fmt::Debug for Set<T> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{:#x}", self.0)
    }
}
