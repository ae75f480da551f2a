//! Captured packets as pcapng. Each gets the IPv4 and TCP or UDP headers that it would have had, and no payload.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufWriter};
use std::path::Path;
use std::time::Duration;

use etherparse::{IpEcn, IpNumber, Ipv4Header, TcpHeader, TcpOptionElement, UdpHeader};
use pcap_file::DataLink;
use pcap_file::pcapng::PcapNgWriter;
use pcap_file::pcapng::blocks::enhanced_packet::EnhancedPacketBlock;
use pcap_file::pcapng::blocks::interface_description::{
    InterfaceDescriptionBlock, InterfaceDescriptionOption, InterfaceTsResolution,
};
use tidegate_fabric::topology::{Topology, address};
use tidegate_packet::{Captured, Simulation};
use tidegate_transport::{Framing, Kind};

pub(crate) const FILE: &str = "capture.pcapng";

/// A flow's number is its sender's port less the first, plus this many times its receiver's port less the first.
const PORT_SPAN: u32 = 50_000;
const FIRST_PORTS: (u32, u32) = (10_000, 5_001);
/// What each subflow adds to its sender's port.
const SUBFLOW_STRIDE: u32 = PORT_SPAN / 32;
const TTL: u8 = 64;

pub(crate) struct Capture<'a> {
    writer: PcapNgWriter<BufWriter<File>>,
    simulation: &'a Simulation,
    /// Each is an interface of the file.
    ports: &'a [u32],
    headers: Vec<u8>,
    /// By flow and subflow, where MPTCP's one short segment ended, in segments, and the bytes that it lacked.
    short: HashMap<(u32, u8), (u32, u16)>,
}

impl<'a> Capture<'a> {
    pub fn create(directory: &Path, simulation: &'a Simulation, ports: &'a [u32]) -> io::Result<Self> {
        let file = BufWriter::new(File::create_new(directory.join(FILE))?);
        let mut writer = PcapNgWriter::new(file).map_err(io::Error::other)?;
        for &port in ports {
            writer
                .write_pcapng_block(interface(simulation.network.topology(), port))
                .map_err(io::Error::other)?;
        }
        Ok(Self { writer, simulation, ports, headers: Vec::new(), short: HashMap::new() })
    }

    pub fn add(&mut self, packet: &Captured) -> io::Result<()> {
        let transport = &self.simulation.carriage[usize::from(packet.flow.group)].transport;
        let (flow, kind) = (&packet.flow, packet.segment.kind);
        let (subflow, interfaces, option_bytes) =
            packet.multipath.map_or((0, (0, 0), 0), |it| (it.subflow, it.interfaces, it.option_bytes));
        let sender = (flow.src, FIRST_PORTS.0 + (flow.id + u32::from(subflow) * SUBFLOW_STRIDE) % PORT_SPAN);
        let receiver = (flow.dst, FIRST_PORTS.1 + flow.id / PORT_SPAN % PORT_SPAN);
        let (from, to) = if kind.is_reply() { (receiver, sender) } else { (sender, receiver) };
        let [source, destination] = [(from.0, interfaces.0), (to.0, interfaces.1)]
            .map(|(host, interface)| (10 << 24 | address(host, interface.into())).to_be_bytes());
        let is_udp = matches!(kind, Kind::Datagram | Kind::Request | Kind::Answer);
        let protocol = if is_udp { IpNumber::UDP } else { IpNumber::TCP };
        let mut ip = Ipv4Header::new(0, TTL, protocol, source, destination).map_err(io::Error::other)?;
        ip.ecn = match packet.is_ecn_capable {
            true if packet.is_marked => IpEcn::CongestionExperienced,
            true => IpEcn::Ect0,
            false => IpEcn::NotEct,
        };

        let has_payload = is_udp || kind == Kind::Data;
        let payload = if has_payload {
            packet.segment.bytes - transport.framing.header - u16::from(option_bytes)
        } else {
            0
        };
        let ports = (from.1 as u16, to.1 as u16);
        let inner = if is_udp {
            let length = payload.saturating_add(UdpHeader::LEN_U16);
            UdpHeader { source_port: ports.0, destination_port: ports.1, length, checksum: 0 }
                .to_bytes()
                .to_vec()
        } else {
            if packet.multipath.is_some() && kind == Kind::Data && payload < transport.framing.mss {
                let end = packet.segment.seq.wrapping_add(1);
                self.short.entry((flow.id, subflow)).or_insert((end, transport.framing.mss - payload));
            }
            let mut tcp = tcp_header(packet, ports, transport.framing, self.short.get(&(flow.id, subflow)));
            // It is right for a packet without payload. The others are cut short, and so never checked.
            tcp.checksum = tcp.calc_checksum_ipv4(&ip, &[]).map_err(io::Error::other)?;
            tcp.to_bytes().to_vec()
        };
        ip.total_len = payload.saturating_add(Ipv4Header::MIN_LEN_U16 + inner.len() as u16);
        self.headers.clear();
        ip.write(&mut self.headers)?;
        self.headers.extend(inner);
        let block = EnhancedPacketBlock {
            interface_id: self.ports.partition_point(|&port| port < packet.port) as u32,
            timestamp: Duration::from_nanos(packet.at.as_nanos()),
            original_len: ip.total_len.into(),
            data: self.headers.as_slice().into(),
            options: Vec::new(),
        };
        self.writer.write_pcapng_block(block).map(drop).map_err(io::Error::other)
    }

    pub fn close(self) -> io::Result<()> {
        self.writer.into_inner().into_inner().map(drop).map_err(Into::into)
    }
}

fn interface(topology: &Topology, port: u32) -> InterfaceDescriptionBlock<'static> {
    let name = format!("{}:{}", topology.name(topology.owner(port)), topology.name(topology.peer(port).node));
    InterfaceDescriptionBlock {
        linktype: DataLink::RAW,
        snaplen: (Ipv4Header::MIN_LEN + TcpHeader::MAX_LEN) as u32,
        options: vec![
            InterfaceDescriptionOption::IfName(name.into()),
            InterfaceDescriptionOption::IfTsResol(InterfaceTsResolution::NANO),
            InterfaceDescriptionOption::IfSpeed(topology.link(port).rate.0),
        ],
    }
}

/// The engine numbers segments. Here both ends number bytes, from a SYN at 0.
fn tcp_header(
    packet: &Captured,
    (from, to): (u16, u16),
    framing: Framing,
    short: Option<&(u32, u16)>,
) -> TcpHeader {
    let byte = |segment: u32| {
        let lacking = short.filter(|(end, _)| segment >= *end).map_or(0, |&(_, bytes)| bytes.into());
        (u64::from(segment) * u64::from(framing.mss))
            .saturating_sub(lacking)
            .min(packet.flow.bytes.filter(|_| packet.multipath.is_none()).unwrap_or(u64::MAX))
            .wrapping_add(1) as u32
    };
    let (kind, number) = (packet.segment.kind, byte(packet.segment.seq));
    let (sequence, acknowledged) = match kind {
        Kind::Syn => (0, 0),
        Kind::SynAck => (0, 1),
        Kind::Confirm => (number, 1),
        Kind::FinAck => (1, number.wrapping_add(1)),
        Kind::LastAck => (number.wrapping_add(1), 2),
        _ if kind.is_reply() => (1, number),
        _ => (number, 1),
    };
    let mut tcp = TcpHeader::new(from, to, sequence, u16::MAX);
    (tcp.ack, tcp.acknowledgment_number) = (kind != Kind::Syn, acknowledged);
    (tcp.syn, tcp.ece) = (matches!(kind, Kind::Syn | Kind::SynAck), kind == Kind::EchoAck);
    tcp.fin = matches!(kind, Kind::Fin | Kind::FinAck);
    let mut blocks =
        packet.sack.iter().flat_map(|sack| sack.blocks()).map(|&(start, end)| (byte(start), byte(end)));
    let options = match blocks.next() {
        Some(first) => vec![
            TcpOptionElement::Noop,
            TcpOptionElement::Noop,
            TcpOptionElement::SelectiveAcknowledgement(first, std::array::from_fn(|_| blocks.next())),
        ],
        // The largest scale stands for the unlimited receive window.
        None if tcp.syn => vec![
            TcpOptionElement::MaximumSegmentSize(framing.mss),
            TcpOptionElement::SelectiveAcknowledgementPermitted,
            TcpOptionElement::WindowScale(14),
        ],
        None => Vec::new(),
    };
    tcp.set_options(&options).expect("four SACK blocks fit");
    if let Some(header) = packet.multipath {
        // Padding ends the list, so it goes last.
        tcp.set_options_raw(&[&header.options, tcp.options.as_slice()].concat())
            .expect("the receiver left room");
    }
    tcp
}
