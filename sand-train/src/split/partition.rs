//! Assigns the first layer's weights to nodes.

use sand_driver::split::Part;
use sand_kernels::training::Shape;
use sand_spec::LINE_WORDS;

/// Returns one part for each of up to `max_node_count` nodes. The root's is the smallest, since it also runs the
/// other layers.
///
/// With at most one node per unit, a part consists of whole units. With more, the nodes form the grid of units by
/// inputs that minimises the largest part. Inputs are divided in slabs of 32.
pub fn partition_layer(shape: Shape, max_node_count: usize) -> Vec<Part> {
    let unit_count = shape.units;
    let slab_count = shape.slabs();
    let find_best_grid = |node_count: usize| {
        let is_feasible =
            |&row_count: &usize| node_count.is_multiple_of(row_count) && node_count / row_count <= slab_count;
        let measure_largest_part =
            |&row_count: &usize| unit_count.div_ceil(row_count) * slab_count.div_ceil(node_count / row_count);
        let row_count = if node_count <= unit_count {
            node_count
        } else {
            (1..=unit_count).rev().filter(is_feasible).min_by_key(measure_largest_part)?
        };
        Some((row_count, node_count / row_count))
    };
    let node_counts = 1..=max_node_count.min(unit_count * slab_count);
    let (row_count, column_count) = node_counts.rev().find_map(find_best_grid).unwrap_or((1, 1));
    let find_first_unit = |row: usize| unit_count * row / row_count;
    let find_first_input = |column: usize| (slab_count * column / column_count * LINE_WORDS).min(shape.inputs);
    let create_part = |node: usize| {
        let row = node / column_count;
        let column = node % column_count;
        Part {
            units: find_first_unit(row)..find_first_unit(row + 1),
            inputs: find_first_input(column)..find_first_input(column + 1),
        }
    };
    (0..row_count * column_count).map(create_part).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_weight_has_exactly_one_owner() {
        let shapes = [1, 33, 100].into_iter().flat_map(|inputs| (1..7).map(move |units| Shape { inputs, units }));
        for shape in shapes {
            for node_count in 1..30 {
                let parts = partition_layer(shape, node_count);
                let mut owner_counts = vec![0; shape.inputs * shape.units];
                for part in &parts {
                    assert!(!part.units.is_empty() && !part.inputs.is_empty() && part.inputs.start % 32 == 0);
                    for unit in part.units.clone() {
                        part.inputs.clone().for_each(|input| owner_counts[unit * shape.inputs + input] += 1);
                    }
                }
                assert!(parts.len() <= node_count, "{shape:?} on {node_count} nodes");
                assert!(owner_counts.iter().all(|&count| count == 1), "{shape:?} on {node_count} nodes");
            }
        }
    }

    #[test]
    fn inputs_are_divided_only_if_nodes_outnumber_units() {
        let partition = |node_count| partition_layer(Shape { inputs: 928, units: 4 }, node_count);
        assert!((1..=4).flat_map(partition).all(|part| part.inputs == (0..928)));
        assert_eq!(partition(8)[3], Part { units: 1..2, inputs: 448..928 });
        assert_eq!([9, 16, 116, 4096].map(|node_count| partition(node_count).len()), [9, 16, 116, 116]);
    }
}
