//! Evaluates the nodes on which a graph's outputs depend, including function bodies and constant branches.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use sand_net::Step;

use super::node::{Attributes, Node};
use super::operators;
use super::tensor_reader::TensorReader;
use super::trace::Trace;
use super::value::Value;
use crate::error::{NodeOrigin, Result, invalid, require};
use crate::onnx::proto::{FunctionProto, GraphProto, NodeProto, OperatorSetId, TensorProto};

/// The maximum number of nodes that are evaluated, including those in functions.
const MAX_NODES: usize = 1 << 16;
/// The maximum nesting depth of function calls and branches.
const MAX_CALL_DEPTH: usize = 16;
/// The budget charged for each operand, attribute or name.
const ITEM_COST: usize = 64;
/// The maximum number of characters of a node's name in an error message.
const MAX_NAME_LENGTH: usize = 200;

/// The names that are visible in a graph or a function body.
#[derive(Default)]
pub(super) struct Scope<'a> {
    pub values: HashMap<&'a str, Value>,
    /// Stored tensors, which are decoded on first use.
    pub initializers: HashMap<&'a str, &'a TensorProto>,
    /// The attributes of the node that called this function.
    arguments: Attributes<'a>,
    /// The function's optional inputs that its caller omitted.
    omitted_inputs: HashSet<&'a str>,
    opset: i64,
    call_depth: usize,
}

impl Scope<'_> {
    pub fn new(opsets: &[OperatorSetId]) -> Self {
        Self { opset: find_standard_opset(opsets).unwrap_or(1), ..Self::default() }
    }
}

/// Returns the highest version of the standard operator set in `opsets`.
fn find_standard_opset(opsets: &[OperatorSetId]) -> Option<i64> {
    opsets.iter().filter(|opset| ["", "ai.onnx"].contains(&opset.domain.as_str())).map(|opset| opset.version).max()
}

/// The trace's checksum after one node. Two traces of a graph first differ at the node that causes the difference.
pub(super) struct NodeDigest {
    pub origin: Rc<NodeOrigin>,
    pub checksum: u32,
}

pub(super) struct GraphInterpreter<'a> {
    pub trace: Trace,
    /// One for each evaluated node, in order of completion.
    pub node_digests: Vec<NodeDigest>,
    reader: TensorReader<'a>,
    /// The file's functions by domain, name and overload.
    functions: HashMap<[&'a str; 3], &'a FunctionProto>,
}

impl<'a> GraphInterpreter<'a> {
    pub fn new(trace: Trace, reader: TensorReader<'a>, functions: &'a [FunctionProto]) -> Self {
        let get_key =
            |function: &'a FunctionProto| [&function.domain, &function.name, &function.overload].map(String::as_str);
        let functions = functions.iter().map(|function| (get_key(function), function)).collect();
        Self { trace, node_digests: Vec::new(), reader, functions }
    }

    /// Evaluates `nodes` in `scope`, and returns the values named `outputs`.
    pub fn evaluate_graph(
        &mut self,
        nodes: &'a [NodeProto],
        mut scope: Scope<'a>,
        outputs: &[&'a str],
    ) -> Result<Vec<Value>> {
        let names = nodes.iter().flat_map(|node| node.input.iter().chain(&node.output).chain([&node.op_type]));
        let names = names.map(String::as_str).chain(outputs.iter().copied());
        self.trace.budget.charge(names.map(|name| ITEM_COST + name.len()).sum())?;
        for node in sort_required_nodes(nodes, &scope, outputs)? {
            let origin = Rc::new(get_node_origin(node));
            self.trace.origin = origin.clone();
            self.evaluate_node(node, &mut scope).map_err(|error| origin.with_node_context(error))?;
            self.node_digests.push(NodeDigest { origin, checksum: self.trace.checksum.clone().finalize() });
        }
        outputs.iter().map(|name| self.look_up_value(name, &mut scope)).collect()
    }

    fn look_up_value(&mut self, name: &'a str, scope: &mut Scope<'a>) -> Result<Value> {
        if let Some(value) = scope.values.get(name) {
            return Ok(value.clone());
        }
        let initializer = scope.initializers.get(name).ok_or_else(|| {
            invalid!("{name:?} is not an input of numbers, a dense tensor or a supported result of a node")
        })?;
        let value = Value::Constant(self.reader.read_tensor(initializer, &self.trace.budget)?);
        scope.values.insert(name, value.clone());
        Ok(value)
    }

    fn evaluate_node(&mut self, proto: &'a NodeProto, scope: &mut Scope<'a>) -> Result<()> {
        require!(self.node_digests.len() < MAX_NODES, "the graph has more than {MAX_NODES} nodes");
        let node = self.resolve_node(proto, scope)?;
        let function = self.functions.get(&[&proto.domain, &proto.op_type, &proto.overload].map(String::as_str));
        let results = match function.copied() {
            Some(function) => self.call_function(function, node, scope.call_depth)?,
            None if node.operator == "If" => self.evaluate_branch(proto, &node, scope)?,
            None => operators::import_node(&mut self.trace, &mut self.reader, &proto.domain, &node)?,
        };
        let terms = results.iter().filter_map(|result| Some(&result.as_symbolic().ok()?.term));
        for step in terms.flat_map(|term| term.steps()) {
            if let Step::Constant(constant) = step {
                self.trace.checksum.update(&constant.to_le_bytes());
            }
        }
        scope.values.extend(proto.output.iter().map(String::as_str).zip(results));
        Ok(())
    }

    /// Looks up the operands of `proto`, and the attributes that it takes from the calling node.
    fn resolve_node(&mut self, proto: &'a NodeProto, scope: &mut Scope<'a>) -> Result<Node<'a>> {
        let operands = proto.input.iter().map(|name| {
            let is_present = !name.is_empty() && !scope.omitted_inputs.contains(name.as_str());
            is_present.then(|| self.look_up_value(name, scope)).transpose()
        });
        let operands: Vec<_> = operands.collect::<Result<_>>()?;
        for constant in operands.iter().flatten().filter_map(|operand| operand.as_constant().ok()) {
            self.trace.budget.charge(constant.values.len())?;
        }
        let mut attributes = Attributes::new();
        for attribute in &proto.attribute {
            let reference = attribute.ref_attr_name.as_str();
            let resolved = if reference.is_empty() { Some(attribute) } else { scope.arguments.get(reference).copied() };
            self.trace.budget.charge(ITEM_COST + resolved.map_or(0, prost::Message::encoded_len) / 4)?;
            attributes.extend(resolved.map(|resolved| (attribute.name.as_str(), resolved)));
        }
        Ok(Node {
            operator: &proto.op_type,
            opset: scope.opset,
            operands,
            attributes,
            named_output_count: proto.output.iter().rposition(|name| !name.is_empty()).map_or(1, |last| last + 1),
            declared_output_count: proto.output.len().max(1),
        })
    }

    /// Evaluates an `If` whose condition is a constant, as PyTorch writes around `squeeze`.
    fn evaluate_branch(&mut self, proto: &'a NodeProto, node: &Node<'a>, outer: &Scope<'a>) -> Result<Vec<Value>> {
        require!(outer.call_depth < MAX_CALL_DEPTH, "branches and functions are more than {MAX_CALL_DEPTH} deep");
        let is_false = node.get_operand(0)?.as_constant()?.get_uniform_value() == Some(0.0);
        let branch_name = if is_false { "else_branch" } else { "then_branch" };
        self.trace.checksum.update(branch_name.as_bytes());
        let graph = node.attributes.get(branch_name).and_then(|attribute| attribute.g.as_ref());
        let graph = graph.ok_or_else(|| invalid!("the attribute {branch_name} is missing"))?;
        self.trace.budget.charge(ITEM_COST * outer.arguments.len())?;
        let mut scope = Scope {
            arguments: outer.arguments.clone(),
            opset: outer.opset,
            call_depth: outer.call_depth + 1,
            ..Scope::default()
        };
        for name in list_names_read(proto) {
            scope.values.extend(outer.values.get(name).map(|value| (name, value.clone())));
            scope.initializers.extend(outer.initializers.get(name).map(|&tensor| (name, tensor)));
            scope.omitted_inputs.extend(outer.omitted_inputs.get(name));
        }
        // The other branch may read an outer value whose name this branch shadows.
        for name in list_names_defined(graph) {
            scope.values.remove(name);
            scope.omitted_inputs.remove(name);
        }
        scope.initializers.extend(graph.initializer.iter().map(|tensor| (tensor.name.as_str(), tensor)));
        let outputs: Vec<&str> = graph.output.iter().map(|output| output.name.as_str()).collect();
        self.evaluate_graph(&graph.node, scope, &outputs)
    }

    fn call_function(
        &mut self,
        function: &'a FunctionProto,
        caller: Node<'a>,
        call_depth: usize,
    ) -> Result<Vec<Value>> {
        require!(call_depth < MAX_CALL_DEPTH, "functions call each other more than {MAX_CALL_DEPTH} deep");
        let item_count = function.attribute_proto.len() + function.opset_import.len() + function.input.len();
        self.trace.budget.charge(ITEM_COST * item_count)?;
        let omitted_inputs =
            function.input.iter().enumerate().filter(|(index, _)| caller.get_optional_operand(*index).is_none());
        let omitted_inputs = omitted_inputs.map(|(_, name)| name.as_str()).collect();
        let defaults = function.attribute_proto.iter().map(|attribute| (attribute.name.as_str(), attribute));
        let operands = function.input.iter().zip(caller.operands);
        let scope = Scope {
            values: operands.filter_map(|(name, value)| Some((name.as_str(), value?))).collect(),
            initializers: HashMap::new(),
            arguments: defaults.chain(caller.attributes).collect(),
            omitted_inputs,
            opset: find_standard_opset(&function.opset_import).unwrap_or(caller.opset),
            call_depth: call_depth + 1,
        };
        self.evaluate_graph(&function.node, scope, &function.output.iter().map(String::as_str).collect::<Vec<_>>())
    }
}

/// Returns the operands of `node`, and the outer names that its subgraphs read.
pub(super) fn list_names_read(node: &NodeProto) -> Vec<&str> {
    let mut names: Vec<&str> = node.input.iter().map(String::as_str).collect();
    for graph in node.attribute.iter().filter_map(|attribute| attribute.g.as_ref()) {
        let local_names: HashSet<&str> = list_names_defined(graph).collect();
        let output_names = graph.output.iter().map(|output| &*output.name);
        let subgraph_names = graph.node.iter().flat_map(list_names_read).chain(output_names);
        names.extend(subgraph_names.filter(|name| !local_names.contains(name)));
    }
    names
}

fn list_names_defined(graph: &GraphProto) -> impl Iterator<Item = &str> {
    let node_outputs = graph.node.iter().flat_map(|node| &node.output);
    node_outputs.chain(graph.initializer.iter().map(|tensor| &tensor.name)).map(String::as_str)
}

/// Returns the name and operator of `node`. An unnamed node takes the name of its first output.
pub(super) fn get_node_origin(node: &NodeProto) -> NodeOrigin {
    let name = node.output.first().filter(|_| node.name.is_empty()).unwrap_or(&node.name);
    let truncate = |text: &str| text.chars().take(MAX_NAME_LENGTH).collect();
    NodeOrigin { name: truncate(name), operator: truncate(&node.op_type) }
}

/// Returns the nodes on which `outputs` depend, in topological order. Some exporters do not sort them.
fn sort_required_nodes<'a>(nodes: &'a [NodeProto], scope: &Scope, outputs: &[&str]) -> Result<Vec<&'a NodeProto>> {
    #[derive(Clone, Copy, PartialEq)]
    enum VisitState {
        Unvisited,
        InProgress,
        Finished,
    }
    let mut producers = HashMap::new();
    for (index, node) in nodes.iter().enumerate() {
        for name in node.output.iter().filter(|name| !name.is_empty()) {
            if producers.insert(name.as_str(), index).is_some() {
                return Err(
                    get_node_origin(node).with_node_context(invalid!("{name:?} is also the result of another node"))
                );
            }
        }
    }
    let find_producer = |name: &str| producers.get(name).copied().filter(|_| !scope.values.contains_key(name));
    let mut states = vec![VisitState::Unvisited; nodes.len()];
    let mut sorted = Vec::new();
    let mut stack: Vec<_> =
        outputs.iter().rev().filter_map(|name| find_producer(name)).map(|index| (index, false)).collect();
    while let Some((index, has_visited_operands)) = stack.pop() {
        match (states[index], has_visited_operands) {
            (VisitState::Finished, _) => {}
            (VisitState::InProgress, false) => {
                return Err(get_node_origin(&nodes[index]).with_node_context(invalid!("it depends on its own result")));
            }
            (_, true) => {
                states[index] = VisitState::Finished;
                sorted.push(&nodes[index]);
            }
            (VisitState::Unvisited, false) => {
                states[index] = VisitState::InProgress;
                stack.push((index, true));
                let operand_producers = list_names_read(&nodes[index]).into_iter().rev().filter_map(find_producer);
                stack.extend(operand_producers.map(|producer| (producer, false)));
            }
        }
    }
    Ok(sorted)
}
