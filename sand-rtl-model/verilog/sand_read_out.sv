// The read-out: takes a slot's results from the chips, one a cycle, and adds up a wide layer's passes.
module sand_read_out #(
    parameter int CHIPS = 4
) (
    input logic clock,
    input logic reset,
    // Each stage reads only some fields of the sequencer's records.
    /* verilator lint_off UNUSEDSIGNAL */
    input sand_spec::job_t job,
    input sand_spec::layer_t layer,
    /* verilator lint_on UNUSEDSIGNAL */
    input logic slot_ended,
    input sand_spec::slot_t ended_slot,

    output logic [1:0] read_pe,
    output logic [1:0] read_pattern,
    input logic [CHIPS*40-1:0] results,
    output logic [31:0] exponent_address,
    input logic [15:0] exponent,
    output logic [31:0] record_address,
    input logic [95:0] record,

    output sand_spec::sum_stage_t next,
    output logic saturated
);
  localparam int SUMS = CHIPS * sand_spec::PES * sand_spec::GROUP_PATTERNS;

  logic active;
  sand_spec::slot_t slot;
  logic [5:0] index;  // Two bits each of chip, PE and pattern.
  (* mem2reg *) logic signed [47:0] partial[SUMS];

  logic [$clog2(SUMS)-1:0] sum_index;
  logic [17:0] unit, unit_of_layer;
  logic [10:0] pattern;
  logic signed [39:0] result;
  logic signed [47:0] sum;
  logic present, ends_units, ends_slot;
  assign {read_pe, read_pattern} = index[3:0];
  assign sum_index = $clog2(SUMS)'(index);
  assign unit = slot.unit + 18'(index[5:2]);
  assign unit_of_layer = 18'(layer.first_unit) + unit;
  assign pattern = slot.pattern + 11'(index[1:0]);
  assign result = results[40*index[5:4]+:40];
  assign sum = 48'(result) + (slot.first_pass ? 48'sd0 : $signed(partial[sum_index]));
  assign present = active && pattern < job.patterns;
  assign ends_units = index[1:0] == 2'd3 && unit + 18'd1 == 18'(layer.units);
  assign ends_slot = ends_units || index == 6'(SUMS - 1);
  assign saturated = present && result == sand_spec::ACCUMULATOR_MAX;

  assign exponent_address = layer.input_
      + sand_spec::exponent_offset(job.layout && !layer.flags.input_rows, 18'(layer.inputs), pattern);
  assign record_address = (layer.records >> 3) + 32'(unit);
  assign next = {
    active ? {present && slot.last_pass, ends_units && slot.last_pass, pattern, unit_of_layer} : 31'd0,
    sum,
    exponent,
    record
  };

  always_ff @(posedge clock) begin
    if (reset) begin
      {active, slot, index} <= '0;
      for (int each = 0; each < SUMS; each++) partial[each] <= '0;
    end else begin
      if (active) begin
        partial[sum_index] <= sum;
        active <= !ends_slot;
        index <= ends_slot ? '0 : index + 6'd1;
      end
      if (slot_ended) begin
        active <= 1'b1;
        slot <= ended_slot;
      end
    end
  end
endmodule
