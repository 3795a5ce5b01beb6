#include "core/archive.hpp"

#include <cerrno>
#include <fstream>
#include <random>
#include <system_error>

#include "core/errors.hpp"

namespace spectralcut::archive {
namespace {

namespace fs = std::filesystem;

/// As in PNG, the first byte and the line ending reveal a file transfer in text mode.
constexpr std::string_view kSignature = "\x89SPCUT\r\n";
constexpr std::uint32_t kVersion = 1;
constexpr std::size_t kHeaderBytes = 24;
constexpr std::size_t kChecksumBytes = 4;

/// The CRC-32 of zlib and PNG.
std::uint32_t compute_checksum(std::string_view bytes) {
  static constexpr auto kTable = [] {
    std::array<std::uint32_t, 256> table{};
    for (std::uint32_t byte = 0; byte < table.size(); ++byte) {
      std::uint32_t sum = byte;
      for (int bit = 0; bit < 8; ++bit) sum = sum >> 1 ^ (sum & 1 ? 0xEDB88320 : 0);
      table[byte] = sum;
    }
    return table;
  }();
  std::uint32_t sum = ~0U;
  for (const char byte : bytes) sum = sum >> 8 ^ kTable[static_cast<std::uint8_t>(sum ^ byte)];
  return ~sum;
}

struct Header {
  std::uint32_t version = 0;
  std::uint32_t kind = 0;
  std::uint64_t payload_bytes = 0;

  /// Parses `bytes`, the start of an archive of `total_bytes` bytes.
  Header(std::string_view bytes, std::uint64_t total_bytes) {
    if (bytes.substr(0, kSignature.size()) != kSignature) fail("it is not a saved fit");
    expect(bytes.size() >= kHeaderBytes && total_bytes >= kHeaderBytes + kChecksumBytes,
           "its length");
    decode(bytes.substr(kSignature.size(), kHeaderBytes - kSignature.size()), version, kind,
           payload_bytes);
    if (version != kVersion) {
      fail("the saved fit has format ", version, ", and this spectralcut reads format ", kVersion,
           ": upgrade it, unless the file is damaged");
    }
    expect(payload_bytes == total_bytes - kHeaderBytes - kChecksumBytes, "its length");
  }
};

std::error_code get_last_error() { return {errno ? errno : EIO, std::generic_category()}; }

/// True if `path` is a non-empty file without the signature, unreadable ones included, or a special
/// file such as a pipe. The rename in `write_file` reports a directory.
bool is_foreign_file(const fs::path& path) {
  std::error_code ignored;
  const fs::file_status status = fs::status(path, ignored);
  if (!fs::is_regular_file(status)) return fs::is_other(status);
  std::string prefix(kSignature.size(), 0);
  std::ifstream(path, std::ios::binary).read(prefix.data(), kSignature.size());
  return prefix != kSignature && fs::file_size(path, ignored) != 0;
}

}  // namespace

void expect(bool is_valid, const char* field) {
  if (!is_valid) fail("the saved fit is damaged or truncated: ", field, " is wrong");
}

std::string wrap_payload(Kind kind, std::string_view payload) {
  std::string bytes(kSignature);
  bytes += encode(kVersion, static_cast<std::uint32_t>(kind), std::uint64_t{payload.size()});
  bytes += payload;
  return bytes + encode(compute_checksum(bytes));
}

Kind read_kind(std::string_view bytes) {
  return static_cast<Kind>(Header(bytes, bytes.size()).kind);
}

std::string_view unwrap_payload(Kind kind, std::string_view bytes) {
  const Kind stored_kind = read_kind(bytes);
  const std::string_view checked = bytes.substr(0, bytes.size() - kChecksumBytes);
  expect(bytes.substr(checked.size()) == encode(compute_checksum(checked)), "its checksum");
  if (stored_kind != kind) fail("it holds another kind of fit");
  return checked.substr(kHeaderBytes);
}

void write_file(const fs::path& path, std::string_view bytes) {
  if (is_foreign_file(path)) {
    throw fs::filesystem_error("cannot save the fit over a file that is not a fit", path,
                               std::make_error_code(std::errc::file_exists));
  }
  const fs::path temporary_path =
      path.parent_path() / (".spectralcut-" + std::to_string(std::random_device()()) + ".part");
  errno = 0;
  std::ofstream file(temporary_path, std::ios::binary);
  file << bytes;
  file.close();
  std::error_code error = file ? std::error_code() : get_last_error();
  if (!error) fs::rename(temporary_path, path, error);
  if (!error) return;
  std::error_code ignored;
  fs::remove(temporary_path, ignored);
  throw fs::filesystem_error("cannot save the fit", path, error);
}

std::string read_file(const fs::path& path) {
  const std::uint64_t total_bytes = fs::file_size(path);
  errno = 0;
  std::ifstream file(path, std::ios::binary);
  const auto read_prefix = [&](std::uint64_t count) {
    std::string bytes(count, 0);
    if (file.seekg(0).read(bytes.data(), static_cast<std::streamsize>(count))) return bytes;
    throw fs::filesystem_error("cannot read the fit", path, get_last_error());
  };
  const Header checked(read_prefix(std::min<std::uint64_t>(total_bytes, kHeaderBytes)),
                       total_bytes);
  return read_prefix(total_bytes);
}

}  // namespace spectralcut::archive
