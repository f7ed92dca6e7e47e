//! Encodes a network's state as the records in the payload of a [state file](crate::state_file).
//!
//! A record is a line with its name, a 64-bit count, and that many 64-bit floats, little-endian. Any bytes after the
//! last record belong to the caller.

use super::cell::RuntimeValue;
use super::state::State;
use super::vector::Vector;
use super::wiring::Wiring;
use crate::diagnostic::Span;
use crate::lowered::{LoweredProgram, Storage, Type};
use crate::state_file::StateError;

fn write_record(bytes: &mut Vec<u8>, name: &str, values: impl IntoIterator<Item = f64>) {
    let values: Vec<f64> = values.into_iter().collect();
    bytes.extend(name.bytes().chain(*b"\n").chain((values.len() as u64).to_le_bytes()));
    bytes.extend(values.into_iter().flat_map(f64::to_le_bytes));
}

/// The unread bytes of a payload.
struct RecordReader<'a>(&'a [u8]);

impl RecordReader<'_> {
    fn read_record(&mut self, name: &str) -> Result<Vec<f64>, StateError> {
        let record = self.0.strip_prefix(format!("{name}\n").as_bytes()).ok_or_else(|| invalid_record(name))?;
        let (count, data) = record.split_first_chunk().ok_or_else(|| invalid_record(name))?;
        let byte_count = usize::try_from(u64::from_le_bytes(*count).saturating_mul(8)).unwrap_or(usize::MAX);
        let (values, remaining) = data.split_at_checked(byte_count).ok_or_else(|| invalid_record(name))?;
        self.0 = remaining;
        Ok(values.as_chunks().0.iter().copied().map(f64::from_le_bytes).collect())
    }

    /// Reads a record that must hold `count` values of type `ty`.
    fn read_typed(&mut self, name: &str, count: usize, ty: Type) -> Result<Vec<f64>, StateError> {
        let values = self.read_record(name)?;
        let is_valid = values.len() == count && values.iter().all(|&value| ty.can_represent(value));
        if is_valid { Ok(values) } else { Err(invalid_record(name)) }
    }

    fn read_sizes(&mut self, name: &str, count: usize) -> Result<Vec<usize>, StateError> {
        Ok(self.read_typed(name, count, Type::Nat)?.into_iter().map(|size| size as usize).collect())
    }
}

fn invalid_record(name: &str) -> StateError {
    StateError::InvalidRecord { record: name.into() }
}

impl State {
    pub fn encode_records(&self, program: &LoweredProgram) -> Vec<u8> {
        let mut bytes = Vec::new();
        let out = &mut bytes;
        write_record(
            out,
            "random numbers",
            [self.seed >> 32, self.seed & 0xffff_ffff, self.draw_count].map(|part| part as f64),
        );
        for (global, cell) in program.globals[..program.network_global_count].iter().zip(&self.globals) {
            write_record(out, &global.name, cell.as_slice().iter().copied());
        }
        for (layer, state) in program.layers.iter().zip(&self.layers) {
            write_record(out, &layer.name, state.extents.iter().map(|&extent| extent as f64));
            write_record(out, &format!("{} draws", layer.name), state.draw_counts.iter().map(|&draws| draws as f64));
        }
        for port in program.wired_ports() {
            let name = program.get_port_path(port);
            let Wiring { row_starts: starts, peers: ends, .. } = &self.wirings[port];
            write_record(out, &format!("{name} starts"), starts.iter().map(|&start| start as f64));
            write_record(out, &format!("{name} ends"), ends.iter().map(|&end| end as f64));
        }
        for field in program.saved_fields() {
            match program.fields[field].storage() {
                Storage::Vectors => {
                    self.vectors[field]
                        .iter()
                        .for_each(|vector| write_record(out, &program.get_field_path(field), vector.iter().copied()));
                }
                _ => write_record(out, &program.get_field_path(field), self.values[field].iter().copied()),
            }
        }
        bytes
    }

    /// Returns the state, and the bytes of `payload` after its last record.
    pub fn decode_records<'a>(
        program: &LoweredProgram,
        payload: &'a [u8],
        step_limit: u64,
    ) -> Result<(Self, &'a [u8]), StateError> {
        let mut records = RecordReader(payload);
        let random = records.read_typed("random numbers", 3, Type::Real)?;
        let mut state = Self::new(program, (random[0] as u64) << 32 | random[1] as u64, step_limit);
        state.draw_count = random[2] as u64;
        for (global, cell) in program.globals[..program.network_global_count].iter().zip(&mut state.globals) {
            *cell = match global.ty {
                Type::Vector => RuntimeValue::Vector(records.read_record(&global.name)?.into()),
                ty => RuntimeValue::Number(records.read_typed(&global.name, 1, ty)?[0]),
            };
        }
        for (id, layer) in program.layers.iter().enumerate() {
            let extents = records.read_sizes(&layer.name, layer.rank)?;
            state
                .allocate(program, id, extents, Span::default())
                .map_err(|diagnostic| StateError::Invalid(diagnostic.message))?;
            let draws =
                records.read_typed(&format!("{} draws", layer.name), state.layers[id].unit_count(), Type::Real)?;
            state.layers[id].draw_counts = draws.into_iter().map(|draws| draws as u64).collect();
        }
        for port in program.wired_ports() {
            let name = program.get_port_path(port);
            let units = state.layers[program.ports[port].layer].unit_count();
            let starts = records.read_sizes(&format!("{name} starts"), units + 1)?;
            let ends = records.read_typed(&format!("{name} ends"), starts[units], Type::Real)?;
            let ends: Vec<u64> = ends.into_iter().map(|end| end as u64).collect();
            let is_sorted = |row: &[usize]| ends[row[0]..row[1]].is_sorted_by(|a, b| a < b);
            if starts[0] != 0 || !starts.is_sorted() || !starts.windows(2).all(is_sorted) {
                return Err(invalid_record(&name));
            }
            state.wirings[port] = Wiring::new(starts, ends);
        }
        for id in program.saved_fields() {
            let name = program.get_field_path(id);
            let field = &program.fields[id];
            match field.storage() {
                Storage::Column => state.values[id] = records.read_typed(&name, state.values[id].len(), field.ty)?,
                Storage::Rows(port) => {
                    state.values[id] = records.read_typed(&name, state.wirings[port].peers.len(), Type::Real)?
                }
                Storage::Vectors => {
                    for vector in &mut state.vectors[id] {
                        *vector = Vector::from(records.read_record(&name)?);
                    }
                }
            }
        }
        Ok((state, records.0))
    }
}
