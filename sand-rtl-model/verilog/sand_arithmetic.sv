// The shifts and limits that the cut, the table and the normaliser share.
package sand_arithmetic;
  localparam longint WIDE_MAX = 64'sh3fff_ffff;

  function automatic int clamp(input int value, input int minimum, input int maximum);
    clamp = value < minimum ? minimum : value > maximum ? maximum : value;
  endfunction

  // The limit of 64 bits on the side of this sign.
  function automatic longint limit(input logic negative);
    limit = {negative, {63{!negative}}};
  endfunction

  // value / 2^right, rounded down. A negative `right` shifts left and saturates at 64 bits.
  function automatic longint shift(input longint value, input int right);
    logic [5:0] distance;
    longint raised;
    distance = 6'(sand_arithmetic::clamp(right < 0 ? -right : right, 0, 63));
    raised = value <<< distance;
    if (right >= 0) shift = value >>> distance;
    else if (raised >>> distance == value) shift = raised;
    else shift = sand_arithmetic::limit(value[63]);
  endfunction

  // value / 2^right, to the nearest integer with ties rounded up. A negative `right` shifts left.
  function automatic longint round_shift(input int value, input int right);
    logic [5:0] distance;
    distance = 6'(sand_arithmetic::clamp(right < 0 ? -right : right, 0, 32));
    if (right >= 0) round_shift = (64'(value) + ((64'sd1 <<< distance) >>> 1)) >>> distance;
    else round_shift = 64'(value) <<< distance;
  endfunction

  function automatic shortint saturate_word(input longint value);
    saturate_word = value > 64'sd32767 ? 16'sh7fff : value < -64'sd32768 ? 16'sh8000 : 16'(value);
  endfunction

  function automatic int saturate_wide(input longint value);
    saturate_wide = 32'(value > WIDE_MAX ? WIDE_MAX : value < -WIDE_MAX ? -WIDE_MAX : value);
  endfunction

  function automatic int bit_length(input logic [31:0] value);
    logic [31:0] remaining;
    remaining = value;
    bit_length = 0;
    for (int half = 16; half > 0; half = half / 2) begin
      if (remaining >> half != 0) begin
        remaining = remaining >> half;
        bit_length = bit_length | half;
      end
    end
    bit_length = bit_length + 32'(remaining[0]);
  endfunction
endpackage
