// The lookup table: a cubic for each segment of its input. A coarse table has 32 equal segments over 16 bits, and a
// fine one has 64 for each octave of 31 bits.
package sand_table;
  localparam logic [11:0] FINE_SEGMENTS_A_SIDE = 12'd1216;
  // The first coefficient of a fine segment where the function could not be fitted.
  localparam logic [31:0] UNFITTED = 32'h8000_0000;

  function automatic int saturate(input logic coarse, input longint value);
    saturate = coarse ? 32'(sand_arithmetic::saturate_word(value)) : sand_arithmetic::saturate_wide(value);
  endfunction

  // The 12 bits of the segment in which z / 2^right falls, then the 16 bits of its position there.
  function automatic logic [27:0] locate(input logic coarse, input int z, input int right);
    int argument;
    logic [31:0] magnitude;
    logic [4:0] octave, fraction_bits;
    logic [5:0] in_octave;
    logic [11:0] index;
    logic [15:0] position;
    argument = sand_table::saturate(coarse, sand_arithmetic::round_shift(z, right));
    magnitude = argument[31] ? ~argument : argument;
    octave = 5'(sand_arithmetic::bit_length(magnitude >> 12));
    fraction_bits = octave == 0 ? 5'd6 : octave + 5'd5;
    in_octave = 6'(magnitude >> fraction_bits);
    index = (argument[31] ? FINE_SEGMENTS_A_SIDE : 12'd0) + {1'b0, octave, in_octave};
    position = 16'({magnitude, 16'd0} >> fraction_bits);
    // The half step keeps a coarse fraction off -1, where a 16-bit product would overflow.
    if (coarse) locate = {7'd0, argument[15:0] ^ 16'h8400, 5'h10};
    else locate = {index, position ^ 16'h8000};
  endfunction

  // A segment's output by Horner's rule.
  function automatic int evaluate(input logic coarse, input logic [127:0] segment, input shortint fraction);
    int coefficient, total;
    total = 0;
    for (int power = 3; power >= 0; power = power - 1) begin
      coefficient = coarse ? 32'($signed(segment[32*power+:16])) : $signed(segment[32*power+:32]);
      if (power == 3) total = coefficient;
      else total = sand_table::saturate(coarse, ((64'(total) * 64'(fraction) + 64'sd16384) >>> 15) + 64'(coefficient));
    end
    evaluate = coarse ? total <<< 14 : total;
  endfunction
endpackage
