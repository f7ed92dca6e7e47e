//! Messages survive any frame size, and no input makes the decoder panic or accept a corrupted message.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use sand_cluster::wire::{Address, Assembler, Frame, HEADER_BYTES, Message, WireError, frames};

const SENDER: Address = Address(7);

fn create_round(payload: &[u8]) -> Message<'_> {
    Message::Round { job: 1, round: 2, number: 3, payload }
}

/// Returns the complete messages in `frames`.
fn assemble_messages<'a>(frames: impl IntoIterator<Item = &'a Vec<u8>>) -> Vec<Vec<u8>> {
    let mut assembler = Assembler::default();
    frames.into_iter().filter_map(|frame| Some(assembler.accept(frame).ok()??.1.into_owned())).collect()
}

fn decode_messages(messages: &[Vec<u8>]) -> Vec<Result<Message<'_>, WireError>> {
    messages.iter().map(|bytes| Message::decode(bytes)).collect()
}

fn arbitrary_bytes(max_length: usize) -> impl Strategy<Value = Vec<u8>> {
    proptest::collection::vec(any::<u8>(), 0..max_length)
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn interleaved_senders_are_reassembled_at_any_frame_size(payload in arbitrary_bytes(600), capacity in 1..700usize) {
        let max_frame_bytes = HEADER_BYTES + capacity;
        let first = frames(Address(1), 0, &create_round(&payload), max_frame_bytes);
        let second = frames(Address(2), 0, &create_round(&payload), max_frame_bytes);
        prop_assert!(first.iter().all(|frame| frame.len() <= max_frame_bytes));
        let messages = assemble_messages(first.iter().zip(&second).flat_map(|(a, b)| [a, b]));
        prop_assert_eq!(decode_messages(&messages), vec![Ok(create_round(&payload)); 2]);
    }

    #[test]
    fn a_lost_frame_discards_only_its_own_message(lost_index in 0..10usize) {
        let mut first = frames(SENDER, 1, &create_round(&[1; 94]), HEADER_BYTES + 10);
        let second = frames(SENDER, 2, &create_round(&[2; 94]), HEADER_BYTES + 10);
        first.remove(lost_index);
        let messages = assemble_messages(first.iter().chain(&second));
        prop_assert_eq!(decode_messages(&messages), [Ok(create_round(&[2; 94]))]);
    }

    #[test]
    fn any_checksummed_bytes_round_trip_or_are_rejected(variant in 0..14u8, fields in arbitrary_bytes(40)) {
        let bytes = [&[variant], &fields[..]].concat();
        let frame = Frame { sender: SENDER, message_id: 0, offset: 0, message_bytes: bytes.len(), payload: &bytes };
        let encoded = frame.encode();
        if let Ok(message) = Message::decode(Frame::decode(&encoded).unwrap().payload) {
            let messages = assemble_messages(&frames(SENDER, 0, &message, 1000));
            prop_assert_eq!(decode_messages(&messages), [Ok(message)]);
        }
    }
}

#[test]
fn a_missing_frame_is_reported_with_both_offsets() {
    let frames = frames(SENDER, 17, &create_round(&[1; 94]), HEADER_BYTES + 10);
    let mut assembler = Assembler::default();
    assert_eq!(assembler.accept(&frames[0]), Ok(None));
    let error = assembler.accept(&frames[2]).unwrap_err();
    assert_eq!(error.to_string(), "message 17: expected a frame at offset 10, received offset 20");
}

#[test]
fn every_bit_flip_and_truncation_is_detected() {
    let frame = frames(SENDER, 0, &create_round(b"weights"), 1000).remove(0);
    for bit in 0..8 * frame.len() {
        let mut flipped = frame.clone();
        flipped[bit / 8] ^= 1 << (bit % 8);
        assert!(Frame::decode(&flipped).is_err() && Frame::decode(&frame[..bit / 8]).is_err(), "bit {bit}");
    }
}

#[test]
fn sizes_beyond_the_limits_are_rejected() {
    let message_bytes = (1 << 30) + 1;
    let frame = Frame { sender: SENDER, message_id: 0, offset: 0, message_bytes, payload: b"abc" };
    assert_eq!(Frame::decode(&frame.encode()), Err(WireError::TooLarge { message_bytes }));
    assert_eq!(Frame::decode(&Frame { offset: 8, message_bytes: 10, ..frame }.encode()), Err(WireError::InvalidHeader));

    let long_name = "x".repeat(501);
    let request = |worker_name, thread_count| Message::TaskRequest {
        job: 1,
        worker_name,
        thread_count,
        last_lease: 0,
        held_leases: Vec::new(),
    };
    let chunk = |offset, total_bytes| Message::Chunk { job: 1, offset, total_bytes, bytes: b"abc" };
    let requests = [request("a", 0), request("a", 1025), request(&long_name, 1)];
    for message in requests.into_iter().chain([chunk(8, 10), chunk(u64::MAX, 10), chunk(0, 1 << 37)]) {
        let messages = assemble_messages(&frames(SENDER, 0, &message, 1000));
        assert_eq!(decode_messages(&messages), [Err(WireError::InvalidMessage)]);
    }
    // A task request that claims to hold 2⁶³ leases.
    assert!(Message::decode(&[&[3, 1, 0, 1, 0][..], &[0x80; 9], &[1]].concat()).is_err());
}
