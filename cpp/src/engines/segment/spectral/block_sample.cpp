#include "engines/segment/spectral/block_sample.hpp"

#include "core/sampling.hpp"

namespace spectralcut::engines::segment {
namespace {

/// In blocks: beyond the radius of smoothing, but within most objects.
constexpr std::int32_t kDifferenceLag = 3;
/// Noise seldom makes the product of a block's two differences this fraction of `edge_threshold`.
constexpr float kMinRampProduct = 0.05F;

void add_differences(const Tile& tile, const IndexList& indices, BlockSample& sample) {
  const Index3 &shape = tile.window().shape, strides = compute_strides(shape);
  const std::uint8_t* valid = tile.grid.valid.data();
  const int first_axis = tile.patch.preprocessing.first_axis();
  IndexList sources, targets;
  for (auto* list : {&sources, &targets, &sample.difference_sources}) list->reserve(indices.size());
  for (int i = 0, axis = 2;
       i<static_cast<int>(indices.size()); ++i, axis = axis> first_axis ? axis - 1 : 2) {
    const auto stride = static_cast<std::int32_t>(strides[axis]);
    const std::int32_t period = stride * static_cast<std::int32_t>(shape[axis]);
    const std::int32_t offset = kDifferenceLag * stride;
    if (indices[i] % period + offset >= period || !valid[indices[i] + offset]) continue;
    sample.difference_sources.push_back(i);
    sources.push_back(indices[i]);
    targets.push_back(indices[i] + offset);
  }
  const auto points =
      as_planar_points(tile.descriptors.empty() ? tile.grid.values : tile.descriptors);
  FloatMatrix& differences = sample.differences = select_columns(points, targets);
  for (std::size_t d = 0; d < points.dims; ++d) {
    for (std::size_t i = 0; i < sources.size(); ++i)
      differences(d, i) -= points.plane(d)[sources[i]];
  }
}

/// Flags each block that lies between its two neighbors in appearance, and far from both.
std::vector<std::uint8_t> flag_edge_blocks(const Tile& tile, const IndexList& indices) {
  const linalg::PlanarPoints points = as_planar_points(tile.grid.values);
  const std::uint8_t* valid = tile.grid.valid.data();
  const float min_product = kMinRampProduct * tile.patch.preprocessing.edge_threshold;
  std::vector<std::uint8_t> flags(indices.size());
  for (int axis = 0; axis < 3; ++axis) {
    if (tile.window().shape[axis] == 1) continue;
    const Index stride = compute_strides(tile.window().shape)[axis];
    const Index end = static_cast<Index>(points.count) - stride;
    std::transform(indices.begin(), indices.end(), flags.begin(), flags.begin(),
                   [=](Index i, std::uint8_t flag) -> std::uint8_t {
                     if (i < stride || i >= end || !valid[i - stride] || !valid[i + stride])
                       return flag;
                     float product = 0.0F;
                     for (std::size_t c = 0; c < points.dims; ++c) {
                       const float* x = points.plane(c) + i;
                       product += (x[stride] - x[0]) * (x[0] - x[-stride]);
                     }
                     return flag | (product > min_product);
                   });
  }
  return flags;
}

template <class GetMatrix>
FloatMatrix concatenate_columns(const std::vector<BlockSample>& partials, GetMatrix get_matrix) {
  std::size_t cols = 0;
  for (const BlockSample& partial : partials) cols += get_matrix(partial).cols();
  FloatMatrix result(get_matrix(partials.front()).rows(), cols);
  float* next = result.data();
  for (std::size_t d = 0; d < result.rows(); ++d) {
    for (const BlockSample& partial : partials)
      next = std::copy_n(get_matrix(partial).row(d), get_matrix(partial).cols(), next);
  }
  return result;
}

}  // namespace

Index BlockSampler::allot_blocks(const Tile& tile) {
  Index valid_count = 0;
  for_each_row(tile.core, [&](const Index3& start) {
    const std::uint8_t* valid = tile.grid.valid.at(start);
    valid_count += std::accumulate(valid, valid + tile.core.shape[2], 0);
  });
  carry_ += fraction_ * static_cast<double>(valid_count);
  const Index count = std::min(static_cast<Index>(carry_), valid_count);
  carry_ -= static_cast<double>(count);
  return count;
}

BlockSample BlockSampler::sample_tile(const Tile& tile, Index count) const {
  const IndexList valid = tile.find_valid_core_blocks();
  auto indices = draw_stratified_sample<std::int32_t>(valid.size(), count, 0);
  for (std::int32_t& index : indices) index = valid[index];
  BlockSample sample;
  auto& on_edge = sample.on_edge = flag_edge_blocks(tile, indices);
  if (skip_edges_ && std::count(on_edge.begin(), on_edge.end(), 0) > 0) {
    IndexList retained = linalg::find_indices(indices.size(), [&](auto i) { return !on_edge[i]; });
    for (std::int32_t& i : retained) i = indices[i];
    indices = std::move(retained);
    on_edge.assign(indices.size(), 0);
  }
  sample.blocks = tile.select_features(indices);
  add_differences(tile, indices, sample);
  return sample;
}

void BlockSampler::add_tiles(const std::vector<const Tile*>& tiles, int threads) {
  std::vector<Index> counts(tiles.size());
  for (std::size_t i = 0; i < tiles.size(); ++i) counts[i] = allot_blocks(*tiles[i]);
  const std::size_t first = partials_.size();
  partials_.resize(first + tiles.size());
  parallel_for(static_cast<Index>(tiles.size()), threads,
               [&](Index i, int) { partials_[first + i] = sample_tile(*tiles[i], counts[i]); });
}

void BlockSampler::add_palette(const FloatMatrix& palette) {
  IndexList columns = linalg::make_index_range(palette.cols() * kMinClassNodes);
  for (std::int32_t& column : columns) column %= static_cast<std::int32_t>(palette.cols());
  const FloatMatrix coordinates(partials_.front().blocks.context.rows(), columns.size());
  BlockSample& partial = partials_.emplace_back();
  partial.blocks = {select_columns(palette, columns), coordinates,
                    std::vector(columns.size(), kInvalid)};
  partial.on_edge.resize(columns.size());
}

BlockSample BlockSampler::finish() && {
  if (partials_.size() == 1) return std::move(partials_.front());
  BlockSample sample;
  auto& [appearance, context, groups] = sample.blocks;
  appearance = concatenate_columns(partials_, [](auto& x) -> auto& { return x.blocks.appearance; });
  context = concatenate_columns(partials_, [](auto& x) -> auto& { return x.blocks.context; });
  sample.differences =
      concatenate_columns(partials_, [](auto& x) -> auto& { return x.differences; });
  for (const BlockSample& partial : partials_) {
    for (const std::int32_t i : partial.difference_sources)
      sample.difference_sources.push_back(static_cast<std::int32_t>(groups.size()) + i);
    sample.on_edge.insert(sample.on_edge.end(), partial.on_edge.begin(), partial.on_edge.end());
    groups.insert(groups.end(), partial.blocks.groups.begin(), partial.blocks.groups.end());
  }
  return sample;
}

}  // namespace spectralcut::engines::segment
