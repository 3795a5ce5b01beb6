"""Minimal writers of the formats for which no library has one, following their specifications."""

import itertools
import struct

import numpy as np


def write_czi(path, subblocks, metadata=""):
    """Write `subblocks`: pairs of a plane and its start by dimension, such as {"X": 64, "C": 1}.

    A plane is uint16 gray or uint8 BGR. The key "factor" makes a subblock part of a pyramid level.
    """

    def pack_segment(name, data):
        data = data.ljust(-(-len(data) // 32) * 32, b"\0")
        return struct.pack("<16sqq", name, len(data), len(data)) + data

    body, entries, header_size = b"", [], 32 + 512
    for plane, starts in subblocks:
        starts = {"X": 0, "Y": 0, "C": 0, **starts}
        factor, stored = starts.pop("factor", 1), {"Y": plane.shape[0], "X": plane.shape[1]}
        fields = 3 if plane.ndim == 3 else 1, header_size + len(body), 0, 0, factor > 1, len(starts)
        entry = struct.pack("<2siqiiB5xi", b"DV", *fields)
        for axis, start in starts.items():
            size = stored[axis] * factor if axis in stored else 1
            entry += struct.pack("<4siifi", axis.encode(), start, size, 0, stored.get(axis, 1))
        entries.append(entry)
        start = (struct.pack("<iiq", 0, 0, plane.nbytes) + entry).ljust(256, b"\0")
        body += pack_segment(b"ZISRAWSUBBLOCK", start + plane.tobytes())
    metadata_position = header_size + len(body)
    xml = f"<ImageDocument><Metadata>{metadata}</Metadata></ImageDocument>".encode()
    body += pack_segment(b"ZISRAWMETADATA", struct.pack("<ii248x", len(xml), 0) + xml)
    header = struct.pack("<ii8x32xiqqiq", 1, 0, 0, header_size + len(body), metadata_position, 0, 0)
    body += pack_segment(
        b"ZISRAWDIRECTORY", struct.pack("<i124x", len(entries)) + b"".join(entries)
    )
    path.write_bytes(pack_segment(b"ZISRAWFILE", header.ljust(512, b"\0")) + body)


def write_lif(path, images):
    """Write `images`: each a name, a uint16 ZCYX array, its spacing in meters, and its dyes."""
    elements, blocks = "", b""
    for index, (name, array, spacing, dyes) in enumerate(images):
        channels = "".join(
            f'<ChannelDescription DataType="0" ChannelTag="0" Resolution="16" Min="0" Max="65535"'
            f' NameOfMeasuredQuantity="" Unit="" LUTName="Gray" IsLUTInverted="0" BitInc="0"'
            f' BytesInc="{channel * array.strides[1]}"><ChannelProperty><Key>DyeName</Key>'
            f"<Value>{dye}</Value></ChannelProperty></ChannelDescription>"
            for channel, dye in enumerate(dyes)
        )
        dimensions = "".join(
            f'<DimensionDescription DimID="{number}" NumberOfElements="{array.shape[axis]}"'
            f' Origin="0" Length="{size * (array.shape[axis] - 1)}" Unit="m" BitInc="0"'
            f' BytesInc="{array.strides[axis]}"/>'
            for number, axis, size in zip((1, 2, 3), (3, 2, 0), spacing[::-1], strict=True)
        )
        block_name = f"MemBlock_{index}"
        elements += (
            f'<Element Name="{name}" UniqueID="{index}"><Data><Image><ImageDescription>'
            f"<Channels>{channels}</Channels><Dimensions>{dimensions}</Dimensions>"
            f'</ImageDescription></Image></Data><Memory Size="{array.nbytes}"'
            f' MemoryBlockID="{block_name}"/><Children/></Element>'
        )
        fields = 0x70, 14 + 2 * len(block_name), 0x2A, array.nbytes, 0x2A, len(block_name)
        blocks += struct.pack("<IIBQBI", *fields) + block_name.encode("utf-16-le") + array.tobytes()
    xml = (
        '<LMSDataContainerHeader Version="2"><Element Name="project"><Data><Experiment/></Data>'
        f"<Children>{elements}</Children></Element></LMSDataContainerHeader>"
    )
    header = struct.pack("<IIBI", 0x70, 5 + 2 * len(xml), 0x2A, len(xml))
    path.write_bytes(header + xml.encode("utf-16-le") + blocks)


def _pack_nd2_value(name, value):
    """Encode one item of Nikon's tagged binary metadata. A list is a level of unnamed items."""
    encoded_name = f"{name}\0".encode("utf-16-le")
    if isinstance(value, dict | list):
        items = value.items() if isinstance(value, dict) else zip(itertools.repeat(""), value)
        children = b"".join(itertools.starmap(_pack_nd2_value, items))
        size = 2 + len(encoded_name) + 12 + len(children)
        code, data = 11, struct.pack("<IQ", len(value), size) + children + bytes(8 * len(value))
    elif isinstance(value, str):
        code, data = 8, f"{value}\0".encode("utf-16-le")
    else:
        code, layout = {bool: (1, "<?"), int: (3, "<I"), float: (6, "<d")}[type(value)]
        data = struct.pack(layout, value)
    return bytes([code, len(name) + 1]) + encoded_name + data


def write_nd2(path, array, position_names, channel_names, pixel_size, z_step):
    """Write a uint16 `array` of axes PZYXC. A `pixel_size` of 0 means uncalibrated."""
    position_count, depth, height, width, component_count = array.shape
    attributes = {
        "uiWidth": width,
        "uiWidthBytes": array.strides[2],
        "uiHeight": height,
        "uiComp": component_count,
        "uiBpcInMemory": 16,
        "uiBpcSignificant": 16,
        "uiSequenceCount": position_count * depth,
        "uiTileWidth": width,
        "uiTileHeight": height,
        "eCompression": 2,
        "dCompressionParam": 0.0,
        "ePixelType": 1,
        "uiVirtualComponents": component_count,
    }
    z_parameters = {
        "uiCount": depth,
        "dZStep": z_step,
        "dZLow": 0.0,
        "dZHigh": z_step * (depth - 1),
    }
    z_loop = {
        "eType": 4,
        "uLoopPars": {**z_parameters, "dZHome": 0.0, "iType": 3, "bZInverted": False},
    }
    points = [
        {"dPosX": 0.0, "dPosY": 0.0, "dPosZ": 0.0, "dPFSOffset": 0.0, "dPosName": name}
        for name in position_names
    ]
    position_parameters = {"uiCount": position_count, "bUseZ": False, "Points": points}
    experiment = {"eType": 2, "uLoopPars": position_parameters, "ppNextLevelEx": [z_loop]}
    planes = {
        f"a{index}": {
            "sDescription": name,
            "uiCompCount": component_count // len(channel_names),
            "uiColor": 255,
            "uiModalityMask": 1,
            "pFluorescentProbe": {"m_sName": name},
        }
        for index, name in enumerate(channel_names)
    }
    picture = {
        "dCalibration": float(pixel_size),
        "dAspect": 1.0,
        "bCalibrated": pixel_size > 0,
        "sPicturePlanes": {
            "uiCount": len(planes),
            "uiCompCount": component_count,
            "sPlaneNew": planes,
            "sSampleSetting": {},
        },
    }
    chunks = {
        "ND2 FILE SIGNATURE CHUNK NAME01!": b"Ver3.0".ljust(64, b"\0"),
        "ImageAttributesLV!": _pack_nd2_value("SLxImageAttributes", attributes),
        "ImageMetadataLV!": _pack_nd2_value("SLxExperiment", experiment),
        "ImageMetadataSeqLV|0!": _pack_nd2_value("SLxPictureMetadata", picture),
    }
    for index, frame in enumerate(np.concatenate(array)):
        chunks[f"ImageDataSeq|{index}!"] = bytes(8) + frame.tobytes()  # after a timestamp

    def pack_chunk(name, data):
        if name.startswith("ImageDataSeq"):  # the pixels begin 4096 bytes into their chunk
            name = name.ljust(4072, "\0")
        return struct.pack("<IIQ", 0x0ABECEDA, len(name), len(data)) + name.encode() + data

    body = chunk_map = b""
    for name, data in chunks.items():
        chunk_map += name.encode() + struct.pack("<QQ", len(body), len(data))
        body += pack_chunk(name, data)
    chunk_map += b"ND2 CHUNK MAP SIGNATURE 0000001!" + struct.pack("<Q", len(body))
    path.write_bytes(body + pack_chunk("ND2 FILEMAP SIGNATURE NAME 0001!", chunk_map))
