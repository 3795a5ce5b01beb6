#include "image/archive.hpp"

#include "spectralcut/threshold.hpp"

namespace spectralcut {

template <class Io>
void visit_fields(Io& io, Flattening& x) {
  io(BoundedEnum{x.polarity, Polarity::bright}, x.source);
}

template <class Io>
void visit_fields(Io& io, Thresholds& x) {
  io(x.values, x.units, x.flattening, x.selection);
}

std::string Thresholds::serialize() const {
  validate();
  return archive::wrap_payload(archive::Kind::thresholds, archive::encode(*this));
}

Thresholds Thresholds::deserialize(std::string_view bytes) {
  Thresholds thresholds;
  archive::decode(archive::unwrap_payload(archive::Kind::thresholds, bytes), thresholds);
  thresholds.validate();
  return thresholds;
}

void Thresholds::save(const std::filesystem::path& path) const {
  archive::write_file(path, serialize());
}

}  // namespace spectralcut
