#include "engines/cluster/points.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include "core/errors.hpp"
#include "core/parallel.hpp"
#include "core/sampling.hpp"
#include "core/vector_math.hpp"

namespace spectralcut::engines::cluster {
namespace {

constexpr Index kMaxDims = 65536;
// Coordinates are clamped to this many units, so that sums of squares stay finite in floats.
constexpr double kMaxCoordinate = 1e12;
// The medians are approximate, from this many points.
constexpr std::size_t kMedianSample = 128;

template <class T>
double load_unaligned(const char* address) {
  T value;
  std::memcpy(&value, address, sizeof value);
  return value;
}

[[noreturn]] void fail_nonfinite(double value, Index point) {
  fail("points must be finite, without NaN or infinity; got ", value, " in point ", point);
}

inline double read_coordinate(const PointView& points, Index point, Index dim) {
  const char* address =
      static_cast<const char*>(points.data) + point * points.point_stride + dim * points.dim_stride;
  const double value =
      points.is_double ? load_unaligned<double>(address) : load_unaligned<float>(address);
  if (!std::isfinite(value)) fail_nonfinite(value, point);
  return value;
}

void read_point(const PointView& points, Index point, const ClusterModel& model,
                FloatMatrix& planes, std::size_t column) {
  const double scale = 1 / model.unit;
  for (Index dim = 0; dim < points.dims; ++dim) {
    const double value = (read_coordinate(points, point, dim) - model.origin[dim]) * scale;
    planes(dim, column) = static_cast<float>(std::clamp(value, -kMaxCoordinate, kMaxCoordinate));
  }
}

std::uint64_t hash_point(const PointView& points, Index point) {
  std::uint64_t hash = 0;
  for (Index dim = 0; dim < points.dims; ++dim) {
    const double value = read_coordinate(points, point, dim) + 0.0;  // turns -0 into 0
    hash = Random(hash ^ bit_cast<std::uint64_t>(value)).bits();
  }
  return hash;
}

}  // namespace

DistinctPoints::DistinctPoints(const PointView& points, Index capacity)
    : points_(points), capacity_(capacity) {
  std::size_t slots = 2;
  while (slots < 2 * capacity_) slots *= 2;
  slots_.assign(slots, -1);
}

void DistinctPoints::add(Index point) {
  const std::uint64_t hash = hash_point(points_, point);
  const std::size_t last = slots_.size() - 1;
  std::size_t slot = hash & last;
  while (slots_[slot] >= 0 && hashes_[slots_[slot]] != hash) slot = (slot + 1) & last;
  if (slots_[slot] >= 0) {
    ++multiplicities[slots_[slot]];
  } else if (indices.size() < capacity_) {
    slots_[slot] = static_cast<std::int32_t>(indices.size());
    hashes_.push_back(hash);
    indices.push_back(point);
    multiplicities.push_back(1);
  }
}

DistinctPoints sample_distinct_points(const PointView& points, Index count, Index extra_capacity,
                                      std::uint64_t seed) {
  // Twice the draws find about twice the points at most, so the limit only bounds the memory.
  for (Index draws = count;; draws *= 2) {
    const Strata strata(points.count, draws);
    Random random(seed);
    DistinctPoints sample(points, std::min(strata.size(), 4 * count) + extra_capacity);
    for (Index i = 0; i < strata.size(); ++i) {
      if (i % kTileSize == 0) poll_interrupt();
      sample.add(strata.sample_index(i, random.uniform()));
    }
    if (draws >= points.count || 2 * static_cast<Index>(sample.indices.size()) > count)
      return sample;
  }
}

void check_points(const PointView& points) {
  if (points.count < 1 || points.data == nullptr) fail("points must not be empty");
  require_between<Index>("the number of coordinates", points.dims, 1, kMaxDims);
}

void choose_units(const PointView& points, const std::vector<Index>& indices, ClusterModel& model) {
  const std::size_t stride = (indices.size() + kMedianSample - 1) / kMedianSample;
  std::vector<double> values;
  model.origin.clear();
  for (Index dim = 0; dim < points.dims; ++dim) {
    values.clear();
    for (std::size_t i = 0; i < indices.size(); i += stride)
      values.push_back(read_coordinate(points, indices[i], dim));
    model.origin.push_back(median(values));
  }
  values.clear();
  for (const Index point : indices) {
    double offset = 0;
    for (Index dim = 0; dim < points.dims; ++dim) {
      offset = std::max(offset, std::abs(read_coordinate(points, point, dim) - model.origin[dim]));
    }
    if (offset > 0) values.push_back(offset);
  }
  using Limits = std::numeric_limits<double>;
  model.unit = values.empty() ? 1.0 : std::clamp(median(values), Limits::min(), Limits::max());
}

FloatMatrix read_sample(const PointView& points, const std::vector<Index>& indices,
                        const ClusterModel& model) {
  FloatMatrix planes(points.dims, indices.size());
  for (std::size_t i = 0; i < indices.size(); ++i) {
    if (i % kTileSize == 0) poll_interrupt();
    read_point(points, indices[i], model, planes, i);
  }
  return planes;
}

void read_tile(const PointView& points, Index first, Index count, const ClusterModel& model,
               FloatMatrix& tile) {
  for (Index i = 0; i < count; ++i) read_point(points, first + i, model, tile, i);
}

void copy_tile(PlanarPoints points, Index first, Index count, FloatMatrix& tile) {
  for (std::size_t d = 0; d < points.dims; ++d)
    std::copy_n(points.plane(d) + first, count, tile.row(d));
}

}  // namespace spectralcut::engines::cluster
