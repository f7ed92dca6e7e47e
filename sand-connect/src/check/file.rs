//! Checks the top-level declarations of a source file.

use super::checker::{Checker, Scope};
use super::functions;
use super::symbols::Symbol;
use crate::diagnostic::fail_at;
use crate::lowered::{RoutineId, RoutineKind};
use crate::syntax::File;

impl<'a> Checker<'a> {
    pub(super) fn check_file(&mut self, file: &'a File<'a>) {
        let routines = self.declare_file(file);
        let (functions, procedures) = routines.split_at(file.functions.len());
        for (function, &routine) in file.functions.iter().zip(functions) {
            self.check_function(function, routine);
        }
        for (procedure, &routine) in
            file.procedures.iter().filter(|procedure| procedure.result.is_some()).zip(procedures)
        {
            self.check_routine_body(procedure, routine, Scope::default());
        }
        // These are lowered where they are used. Checking them here also finds the errors in unused ones.
        for procedure in file.procedures.iter().filter(|procedure| procedure.result.is_none()) {
            self.begin_frame(Scope { allows_random: true, ..Scope::default() }, procedure.name, &procedure.parameters);
            self.lower_procedure_body(procedure);
        }
        file.relations.iter().for_each(|relation| self.check_relation(relation));
        file.units.iter().for_each(|unit| self.check_unit_type(unit));
        let result = match &file.networks[..] {
            [] => fail_at(file.end, "the file defines no network", "add `network Net(size : nat) is ... end Net;`"),
            [network] => return self.check_network(network),
            [_, second, ..] => fail_at(second.name.span, "this is a second network", "give each a file of its own"),
        };
        self.record_error::<()>(result);
    }

    /// Declares the file's symbols. Returns the routines of the functions, then those of the procedures with results.
    fn declare_file(&mut self, file: &'a File<'a>) -> Vec<RoutineId> {
        let mut routines = Vec::new();
        let mut declared = Vec::new();
        for function in &file.functions {
            let routine = self.add_routine(
                functions::build_function_frame(function),
                RoutineKind::Function,
                Some(function.result),
            );
            routines.push(routine);
            declared.push((function.name, Symbol::Routine(routine)));
        }
        for procedure in &file.procedures {
            if procedure.result.is_some() {
                routines.push(self.declare_routine(procedure, RoutineKind::Function));
            }
            let routine = routines.last().filter(|_| procedure.result.is_some());
            declared.push((procedure.name, routine.map_or(Symbol::Procedure(procedure), |&id| Symbol::Routine(id))));
        }
        declared.extend(file.relations.iter().map(|relation| (relation.name, Symbol::Relation(relation))));
        declared.extend(file.units.iter().map(|unit| (unit.name, Symbol::UnitType(unit))));
        declared.sort_by_key(|(name, _)| name.span);
        for (name, symbol) in declared {
            let result = self.file_symbols.declare(name, symbol);
            self.record_error(result);
        }
        routines
    }
}
