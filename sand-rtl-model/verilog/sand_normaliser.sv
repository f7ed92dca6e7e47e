// The normaliser: picks a pattern's exponent from its magnitude, which is 32 bits of peak and 32 of energy.
package sand_normaliser;
  localparam logic [31:0] ENERGY_MAX = 32'h7fff_ffff;

  // Takes in one more value.
  function automatic logic [63:0] magnitude_with(input logic [63:0] magnitude, input int value);
    logic [31:0] size, energy;
    logic [15:0] high;
    size = value < 0 ? -value : value;
    high = size[31:16] + 16'd1;
    energy = magnitude[31:0] + 32'(high) * 32'(high);
    magnitude_with = {magnitude[63:32] | size, energy > ENERGY_MAX ? ENERGY_MAX : energy};
  endfunction

  // The minimum right shift that leaves every value in a word, and the squared norm below 2^norm_bits.
  function automatic int shift(input logic [63:0] magnitude, input logic [31:0] outputs, input logic [15:0] norm_bits);
    int peak_bits, square_bits, by_energy;
    peak_bits = sand_arithmetic::bit_length(magnitude[63:32]);
    square_bits = 2 * peak_bits + sand_arithmetic::bit_length(outputs - 1);
    // A margin of 1/64 covers the words' rounding.
    by_energy = sand_arithmetic::bit_length(magnitude[31:0] + (magnitude[31:0] >> 6)) + 32;
    if (magnitude[31:0] != ENERGY_MAX && by_energy < square_bits) square_bits = by_energy;
    shift = (square_bits - $signed(32'(norm_bits)) + 1) >>> 1;
    if (shift < peak_bits - 15) shift = peak_bits - 15;
    if (shift < 0) shift = 0;
  endfunction
endpackage
