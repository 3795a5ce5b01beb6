#include "analysis/outliers/outliers.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "analysis/noise/noise_level.hpp"
#include "analysis/outliers/extremes.hpp"
#include "analysis/outliers/impulses.hpp"
#include "analysis/outliers/inlier_range.hpp"
#include "analysis/outliers/padding.hpp"
#include "analysis/pixel_sampler.hpp"

namespace spectralcut {
namespace {

/// The grid size along each axis, indexed by the number of axes.
constexpr double kGridSize[] = {1, 2304, 48, 13};

struct SamplePosition {
  const PixelReader* block;
  Index3 position;   ///< In the block.
  Index grid_index;  ///< In the grid over the whole image.
};

/// The valid pixels on a grid that includes the image borders. Several blocks share one grid.
class GridSamples {
 public:
  GridSamples(const ImageBlock* blocks, Index block_count) : values(blocks->image->channels) {
    const int axes = count_nonsingleton_axes(blocks->extent);
    const double block_grid_size = kGridSize[axes] / std::pow(block_count, 1.0 / std::max(axes, 1));
    for (int axis = 0; axis < 3; ++axis)
      shape[axis] = std::min(blocks->extent[axis], static_cast<Index>(kGridSize[axes]));
    readers_.reserve(block_count);
    positions.reserve(count_elements(shape));
    for (Index i = 0; i < block_count; ++i)
      add_positions(blocks[i], std::max<Index>(2, std::lround(block_grid_size)));
    for (std::size_t channel = 0; channel < values.size(); ++channel) read_channel(channel);
  }

  std::size_t size() const { return positions.size(); }

  bool has_value(std::size_t i, const Vector<double>& pixel) const {
    std::size_t c = 0;
    while (c < pixel.size() && values[c][i] == pixel[c]) ++c;
    return c == pixel.size();
  }

  /// Returns the noise of `channel`. Several blocks are treated as the planes of one volume.
  double estimate_noise_sigma(int channel) const {
    const Box first{{}, to_index3(readers_[0].image().shape)};
    const Box stack{{}, {static_cast<Index>(readers_.size()), first.rows(), first.shape[2]}};
    const auto read_row = [&](const Index3& position, Index count, double* output) {
      const PixelReader& reader = readers_[position[0]];
      const Index start = position[1] * first.shape[2] + position[2];
      std::fill_n(output, count, NAN);
      if (start + count <= reader.image().pixels())
        read_doubles(reader, channel, start, count, output);
    };
    return estimate_noise(stack, read_row).white_sigma;
  }

  Index3 shape{};
  Vector<SamplePosition> positions;
  Vector<Vector<double>> values;  ///< For each channel.

 private:
  void add_positions(const ImageBlock& block, Index grid_size) {
    const PixelReader& reader = readers_.emplace_back(*block.image);
    const Box all{{}, to_index3(block.image->shape)};
    std::array<Vector<std::pair<Index, Index>>, 3> steps;  // in the block and in the grid
    for (int axis = 0; axis < 3; ++axis) {
      const Index count = std::min(grid_size, all.shape[axis]);
      const auto last = static_cast<double>(std::max<Index>(block.extent[axis] - 1, 1));
      for (Index i = 0; i < count; ++i) {
        const Index position = i * (all.shape[axis] - 1) / std::max<Index>(count - 1, 1);
        const double fraction = static_cast<double>(block.origin[axis] + position) / last;
        steps[axis].emplace_back(position,
                                 std::lround(fraction * static_cast<double>(shape[axis] - 1)));
      }
    }
    const bool may_be_invalid = reader.may_be_invalid();
    for (const auto& z : steps[0]) {
      for (const auto& y : steps[1]) {
        for (const auto& x : steps[2]) {
          const Index3 position{z.first, y.first, x.first};
          std::uint8_t buffer = 0;
          if (may_be_invalid && reader.read_validity(all.index_of(position), 1, &buffer)) continue;
          positions.push_back(
              {&reader, position, Box{{}, shape}.index_of({z.second, y.second, x.second})});
          pixels_.push_back(all.index_of(position));
        }
      }
    }
    poll_interrupt();
  }

  void read_channel(std::size_t channel) {
    values[channel].resize(size());
    for (std::size_t i = 0; i < size(); ++i) {
      const PixelReader& reader = *positions[i].block;
      values[channel][i] = visit_sample_type(reader.image().type, [&](auto buffer) {
        return static_cast<double>(
            *reader.read_samples(pixels_[i], 1, static_cast<int>(channel), &buffer));
      });
    }
  }

  Vector<PixelReader> readers_;
  Vector<Index> pixels_;  ///< The row-major index of each of `positions`.
};

/// The `sample` of the result is an index into `samples`.
std::optional<Padding> find_sampled_padding(const GridSamples& samples, Scratch& scratch) {
  Vector<Index> sample_at(count_elements(samples.shape), -1);
  for (std::size_t i = 0; i < samples.size(); ++i)
    sample_at[samples.positions[i].grid_index] = static_cast<Index>(i);
  const auto distance = [&](Index i, Index j) {
    if (sample_at[i] < 0 || sample_at[j] < 0) return std::nan("");
    double sum = 0;
    for (const auto& channel : samples.values)
      sum += std::abs(channel[sample_at[i]] - channel[sample_at[j]]);
    return sum;
  };
  std::optional<Padding> padding = find_padding(samples.shape, distance, scratch);
  if (padding) padding->sample = sample_at[padding->sample];
  return padding;
}

/// Returns the value beyond which the samples of one tail are mostly isolated, and significantly
/// outside the robust range. The tail starts at `start`, below it if `sign` is negative.
double find_impulse_limit(const GridSamples& samples, int channel, double sign, double start,
                          double range, double noise_sigma) {
  struct Vote {
    double distance;
    int score;
  };
  Vector<Vote> votes;
  const double min_distance = kSignificantErrors * noise_sigma;
  for (std::size_t i = 0; i < samples.size(); ++i) {
    const double value = samples.values[channel][i];
    const double distance = sign * (value - start);
    if (!(distance > min_distance)) continue;
    const SamplePosition& sample = samples.positions[i];
    const bool is_impulse = is_isolated(sample.position, value, start, *sample.block, channel);
    votes.push_back({distance, is_impulse ? 1 + (distance > range) : -2});
  }
  // Among equal distances the negative votes come first, so that no maximum lies between them.
  std::sort(votes.begin(), votes.end(), [](const Vote& a, const Vote& b) {
    return std::pair(-a.distance, a.score) < std::pair(-b.distance, b.score);
  });
  double limit = HUGE_VAL;
  int sum = 0;
  int best = 1;
  for (const Vote& vote : votes) {
    sum += vote.score;
    if (sum <= best) continue;
    best = sum;
    limit = std::max(std::min(vote.distance / 2, range), min_distance);
  }
  return start + sign * limit;
}

/// Sets one channel of `ranges`, which stays empty while no channel has a finite limit.
template <class Range>
void set_range(Vector<Range>& ranges, int channel_count, int channel, const Range& range) {
  if (std::isinf(range.low) && std::isinf(range.high)) return;
  ranges.resize(channel_count);
  ranges[channel] = range;
}

/// A bucket sort, which for a sample of pixels is several times faster than std::sort.
void sort_values(Vector<double>& values) {
  const auto [low, high] = std::minmax_element(values.begin(), values.end());
  const double origin = *low / 2;
  const double scale = static_cast<double>(values.size() - 1) / (*high / 2 - origin);
  const auto get_bucket = [&](double value) {
    return std::isfinite(scale) ? static_cast<Index>((value / 2 - origin) * scale) : 0;
  };
  Vector<Index> ends(values.size() + 1);
  for (const double value : values) ++ends[get_bucket(value) + 1];
  std::partial_sum(ends.begin(), ends.end(), ends.begin());
  Vector<double> sorted(values.size());
  for (const double value : values) sorted[ends[get_bucket(value)]++] = value;
  auto first = sorted.begin();
  for (const Index end : ends) {
    if (!std::is_sorted(first, sorted.begin() + end)) std::sort(first, sorted.begin() + end);
    first = sorted.begin() + end;
  }
  values = std::move(sorted);
}

/// Returns the histogram of `values`, and overwrites them with its levels.
Levels count_values(Vector<double>& values, Scratch& scratch) {
  if (values.empty()) return {};
  sort_values(values);
  auto* counts = scratch.allocate<double>(static_cast<Index>(values.size()));
  int size = 0;
  for (const double value : values) {
    if (size == 0 || value != values[size - 1]) {
      values[size] = value;
      counts[size++] = 0;
    }
    ++counts[size - 1];
  }
  return {size, values.data(), counts, false, 1, size - 1};
}

/// Whether all pixels of `box` are valid, and equal the one at the row-major index `pixel`.
bool equals_pixel(const PixelReader& reader, const Box& box, Index pixel) {
  const Box bounds{{}, to_index3(reader.image().shape)};
  double values[PixelReader::kRun];
  for (int channel = 0; channel < reader.image().channels; ++channel) {
    double expected = 0;
    read_doubles(reader, channel, pixel, 1, &expected);
    for (Index row = 0; row < box.rows(); ++row) {
      for (Index x = 0; x < box.shape[2]; x += PixelReader::kRun) {
        const Index count = std::min(PixelReader::kRun, box.shape[2] - x);
        read_doubles(reader, channel, bounds.index_of(box.row_start(row)) + x, count, values);
        if (std::count(values, values + count, expected) < count) return false;
      }
    }
  }
  return true;
}

OutlierModel detect_in_samples(const GridSamples& samples) {
  OutlierModel model;
  if (samples.size() < SamplingPlan::kMinSamples) return model;
  Scratch scratch;
  if (const auto padding = find_sampled_padding(samples, scratch);
      padding && padding->is_distinct) {
    for (const auto& channel : samples.values) model.padding.push_back(channel[padding->sample]);
  }
  const auto channel_count = static_cast<int>(samples.values.size());
  for (int channel = 0; channel < channel_count; ++channel) {
    Vector<double> values;
    values.reserve(samples.size());
    for (std::size_t i = 0; i < samples.size(); ++i) {
      if (model.padding.empty() || !samples.has_value(i, model.padding))
        values.push_back(samples.values[channel][i]);
    }
    scratch.reset(0);
    const Levels levels = count_values(values, scratch);
    if (levels.size < 4) continue;
    set_range(model.extremes, channel_count, channel, find_extreme_limits(levels, 2, scratch));
    const Distribution inner(slice_levels(levels, 1, levels.size - 1), scratch);
    const double low = inner.position(inner.find_level(kTailFraction * inner.total()));
    const double high = inner.position(inner.find_level((1 - kTailFraction) * inner.total()));
    if (low == high) continue;
    const double sigma = samples.estimate_noise_sigma(channel);
    set_range(model.impulses, channel_count, channel,
              {{find_impulse_limit(samples, channel, -1, low, high - low, sigma),
                find_impulse_limit(samples, channel, 1, high, high - low, sigma)},
               {low, high}});
  }
  return model;
}

}  // namespace

OutlierModel detect_outliers(const ImageView& image) {
  const ImageBlock block{&image, {}, to_index3(image.shape)};
  return detect_in_samples({&block, 1});
}

OutlierModel detect_outliers(const std::vector<ImageBlock>& blocks) {
  return detect_in_samples({blocks.data(), static_cast<Index>(blocks.size())});
}

Box find_content(const ImageView& image) {
  const PixelReader reader(image);
  const Box bounds{{}, to_index3(image.shape)};
  // Rectangular padding includes the first or the last pixel. Most images have no constant face,
  // and need no samples.
  for (const Index corner : {Index{0}, image.pixels() - 1}) {
    const Box box =
        trim_box(bounds, [&](const Box& face) { return equals_pixel(reader, face, corner); });
    if (box.shape == bounds.shape) continue;
    const ImageBlock block{&image, {}, bounds.shape};
    Scratch scratch;
    return find_sampled_padding({&block, 1}, scratch) ? box : bounds;
  }
  return bounds;
}

OutlierModel detect_nodata(const GraySource& image) {
  const SamplingPlan plan(image.shape());
  const Vector<Index> pixels = plan.list_grid_pixels();
  Vector<double> values(pixels.size());
  for (std::size_t i = 0; i < pixels.size(); ++i) read_doubles(image, pixels[i], 1, &values[i]);
  Scratch scratch;
  const auto distance = [&](Index i, Index j) { return std::abs(values[i] - values[j]); };
  OutlierModel model;
  const std::optional<Padding> padding = find_padding(plan.grid_shape(), distance, scratch);
  if (padding && padding->is_distinct) model.padding = {values[padding->sample]};
  const auto is_excluded = [&](double value) {
    return std::isnan(value) || (!model.padding.empty() && value == model.padding[0]);
  };
  values.erase(std::remove_if(values.begin(), values.end(), is_excluded), values.end());
  set_range(model.extremes, 1, 0, find_extreme_limits(count_values(values, scratch), 2, scratch));
  return model;
}

}  // namespace spectralcut
