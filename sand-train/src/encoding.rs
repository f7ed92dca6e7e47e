//! The binary encoding of checkpoints and of messages between hosts.

use serde::{Deserialize, Serialize};

use crate::TrainError;

pub(crate) fn encode(value: &impl Serialize) -> Vec<u8> {
    postcard::to_stdvec(value).expect("every sequence in these types has a known length")
}

/// Decodes all of `bytes`, with allocations bounded by their length. `description` names the value in the error.
pub(crate) fn decode<'a, T: Deserialize<'a>>(bytes: &'a [u8], description: &'static str) -> Result<T, TrainError> {
    match postcard::take_from_bytes(bytes) {
        Ok((value, [])) => Ok(value),
        _ => Err(TrainError::Malformed(description)),
    }
}

/// A `serde(with)` adapter that embeds a value as JSON text, so that its type can gain optional fields.
pub(crate) mod as_json {
    use serde::de::DeserializeOwned;
    use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};

    pub fn serialize<S: Serializer>(value: &impl Serialize, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&serde_json::to_string(value).map_err(ser::Error::custom)?)
    }

    pub fn deserialize<'de, T: DeserializeOwned, D: Deserializer<'de>>(deserializer: D) -> Result<T, D::Error> {
        serde_json::from_str(<&str>::deserialize(deserializer)?).map_err(de::Error::custom)
    }
}
