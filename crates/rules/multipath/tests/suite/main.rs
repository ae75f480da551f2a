//! The options, the handshakes and the defences, against each other, the Linux kernel and Wireshark.

mod encryption;
mod handshakes;
mod harness;
mod kernel;
mod options;
mod priority;
mod wireshark;
