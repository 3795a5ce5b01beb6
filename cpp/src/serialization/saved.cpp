#include "spectralcut/saved.hpp"

#include "core/archive.hpp"

namespace spectralcut {

int SavedFit::classes() const {
  return std::visit([](const auto& alternative) { return alternative.classes(); }, fit);
}

void SavedFit::apply(const ImageView& image, const LabelView& labels, int threads) const {
  std::visit([&](const auto& alternative) { alternative.apply(image, labels, threads); }, fit);
}

SavedFit load(const std::filesystem::path& path) {
  const std::string bytes = archive::read_file(path);
  if (archive::read_kind(bytes) == archive::Kind::thresholds)
    return {Thresholds::deserialize(bytes)};
  return {SegmentModel::deserialize(bytes)};
}

}  // namespace spectralcut
