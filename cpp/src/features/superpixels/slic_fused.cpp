#include <array>
#include <cmath>
#include <memory>

#include "core/pairwise_sum.hpp"
#include "core/sampling.hpp"
#include "features/superpixels/slic.hpp"
#include "linalg/low_dimensional.hpp"

namespace spectralcut {
namespace {

using linalg::FloatMatrix;
using linalg::kPointBatch;
using linalg::PlanarPoints;

// A distance of one tile costs this multiple of the mean color deviation within a tile. So noisy
// images get compact superpixels, and noiseless edges are followed even at low contrast.
constexpr float kCompactness = 1.2F;
// The lower limit of that cost, in Lab units: less than one 8-bit quantization step.
constexpr float kMinCompactness = 0.1F;
constexpr int kIterations = 2;
// The centers are updated from this many pixels of each tile.
constexpr std::size_t kSamples = 2 * kPointBatch;
// Each sum over samples is split into this many partial sums, which are added as a vector.
constexpr std::size_t kPartialSums = 8;
constexpr std::int32_t kNoTile = -1;

/// A tile of the initial grid. It seeds one center, and its pixels are assigned to the centers of
/// the 3 x 3 tiles around it.
struct SeedTile {
  int first_column;
  int end_column;
  std::array<std::int32_t, 9> neighbors{};
  std::size_t neighbor_count = 0;

  linalg::CenterSubset get_candidates(const FloatMatrix& centers) const {
    return {centers, neighbors.data(), neighbor_count};
  }
};

/// Adds to `sums` the coordinates of the `samples` whose label is `center`, and then their count.
SPECTRALCUT_KERNEL void add_samples(PlanarPoints samples, const std::int32_t* labels,
                                    std::int32_t center, float* sums) {
  std::array<float, kSamples> weights;
  SPECTRALCUT_LANES(kSamples)
  for (std::size_t i = 0; i < kSamples; ++i) weights[i] = labels[i] == center ? 1.0F : 0.0F;
  for (std::size_t d = 0; d <= samples.dims; ++d, sums += kPartialSums) {
    const float* plane = d < samples.dims ? samples.plane(d) : weights.data();
    SPECTRALCUT_LANES(kPartialSums)
    for (std::size_t i = 0; i < kPartialSums; ++i) {
      float sum = sums[i];
      for (std::size_t j = 0; j < kSamples; j += kPartialSums) sum += weights[i + j] * plane[i + j];
      sums[i] = sum;
    }
  }
}

SPECTRALCUT_KERNEL void assign_samples(const SeedTile& tile, PlanarPoints samples,
                                       const FloatMatrix& centers, FloatMatrix& sums) {
  std::array<std::int32_t, kSamples> labels;
  for (std::size_t i = 0; i < kSamples; i += kPointBatch) {
    linalg::find_nearest_in_subset(samples, i, tile.get_candidates(centers), &labels[i]);
  }
  for (std::size_t k = 0; k < tile.neighbor_count; ++k) {
    add_samples(samples, labels.data(), tile.neighbors[k], sums.row(tile.neighbors[k]));
  }
}

/// The last batch of a tile runs past its end, and the next tile overwrites the excess labels.
SPECTRALCUT_KERNEL void label_row(PlanarPoints row, const SeedTile* tiles, std::size_t tile_count,
                                  const FloatMatrix& centers, const std::uint8_t* valid,
                                  std::int32_t* labels) {
  for (const SeedTile* tile = tiles; tile < tiles + tile_count; ++tile) {
    for (int x = tile->first_column; x < tile->end_column; x += kPointBatch) {
      linalg::find_nearest_in_subset(row, x, tile->get_candidates(centers), labels + x);
    }
  }
#pragma omp simd
  for (std::size_t x = 0; x < row.count; ++x) labels[x] = valid[x] != 0 ? labels[x] : kNoSuperpixel;
}

/// Clusters points whose coordinates are a color followed by x and y.
class Slic {
 public:
  Slic(const WorkingImage& image, double tile_area)
      : image_(image),
        rows_(
            count_tiles(image.height(), std::max(std::sqrt(tile_area), tile_area / image.width()))),
        columns_(count_tiles(image.width(), tile_area * rows_ / image.height())),
        channel_count_(image.colors.channel_count()),
        dims_(channel_count_ + 2) {
    initialize_centers(create_tiles());
    scale_positions(std::max(kCompactness * compute_color_deviation(), kMinCompactness));
  }

  /// Moves each center to the mean of the samples that are assigned to it.
  void update_centers() {
    FloatMatrix sums(tiles_.size(), (dims_ + 1) * kPartialSums);
    for (std::size_t tile = 0; tile < tiles_.size(); ++tile) {
      dispatch<assign_samples>(tiles_[tile], get_samples(tile, dims_), centers_, sums);
    }
    for (std::size_t tile = 0; tile < tiles_.size(); ++tile) {
      const float count = sum_pairwise<kPartialSums>(&sums(tile, dims_ * kPartialSums));
      for (std::size_t d = 0; d < dims_ && count > 0; ++d) {
        centers_(tile, d) = sum_pairwise<kPartialSums>(&sums(tile, d * kPartialSums)) / count;
      }
    }
  }

  Runs label_pixels(int threads) const {
    std::vector<Runs> bands(rows_);
    parallel_for(rows_, threads, [&](Index row, int) { bands[row] = label_tile_row(row); });
    Runs runs;
    runs.append(bands.data(), rows_, threads);
    return runs;
  }

  FloatMatrix get_center_colors() const {
    FloatMatrix colors(centers_.rows(), channel_count_);
    for (std::size_t tile = 0; tile < tiles_.size(); ++tile) {
      std::copy_n(centers_.row(tile), colors.cols(), colors.row(tile));
    }
    return colors;
  }

 private:
  struct Pixel {
    int x;
    int y;
  };

  Runs label_tile_row(Index row) const {
    const int width = image_.width();
    FloatMatrix points(dims_, width + kPointBatch);
    std::vector<std::int32_t> labels(points.cols());
    for (int x = 0; x < width; ++x) points(dims_ - 2, x) = static_cast<float>(x) * pixel_size_[0];
    Runs runs;
    for (int y = get_top(row); y < get_top(row + 1); ++y) {
      for (int c = 0; c < channel_count_; ++c) {
        std::copy_n(image_.colors.channel(c).row(y), width, points.row(c));
      }
      std::fill_n(points.row(dims_ - 1), width, static_cast<float>(y) * pixel_size_[1]);
      dispatch<label_row>(linalg::as_planar_points(points).slice(0, width),
                          tiles_.data() + row_starts_[row], row_starts_[row + 1] - row_starts_[row],
                          centers_, image_.valid.row(y), labels.data());
      runs.append_row(labels.data(), width, kNoSuperpixel);
    }
    return runs;
  }

  static int count_tiles(int length, double tile_length) {
    return static_cast<int>(std::clamp<double>(std::round(length / tile_length), 1, length));
  }

  int get_top(Index row) const { return static_cast<int>(row * image_.height() / rows_); }
  int get_left(Index column) const { return static_cast<int>(column * image_.width() / columns_); }
  PlanarPoints get_samples(std::size_t tile, std::size_t dims) const {
    return {samples_.row(tile), kSamples, dims, kSamples};
  }

  /// Creates the tiles that contain a valid pixel, and returns kSamples positions in each.
  std::vector<Pixel> create_tiles() {
    constexpr Index kOne = 1 << 16;  // `fractions` are fixed-point numbers
    std::array<Index, kSamples> fractions{};
    for (std::size_t i = 0; i < kSamples; ++i)
      fractions[i] = Strata(kOne, kSamples).sample_index(i);
    linalg::BasicMatrix<std::int32_t> grid(rows_ + 2, columns_ + 2, kNoTile);
    std::vector<Pixel> pixels(divide_up(image_.width(), columns_) *
                              divide_up(image_.height(), rows_));
    std::vector<Pixel> positions;
    for (int row = 0; row < rows_; ++row) {
      for (int column = 0; column < columns_; ++column) {
        const SeedTile tile{get_left(column), get_left(column + 1)};
        const Index count = list_valid_pixels(tile, get_top(row), get_top(row + 1), pixels.data());
        if (count == 0) continue;
        for (const Index fraction : fractions) positions.push_back(pixels[fraction * count / kOne]);
        grid(row + 1, column + 1) = static_cast<std::int32_t>(tiles_.size());
        tiles_.push_back(tile);
      }
      row_starts_.push_back(tiles_.size());
    }
    for (int row = 0; row < rows_; ++row) {
      for (int column = 0; column < columns_; ++column) {
        if (grid(row + 1, column + 1) == kNoTile) continue;
        SeedTile& tile = tiles_[grid(row + 1, column + 1)];
        for (int i = 0; i < 9; ++i) {
          const std::int32_t neighbor = grid(row + i / 3, column + i % 3);
          if (neighbor != kNoTile) tile.neighbors[tile.neighbor_count++] = neighbor;
        }
      }
    }
    return positions;
  }

  Index list_valid_pixels(const SeedTile& tile, int first_row, int end_row, Pixel* pixels) const {
    Index count = 0;
    for (int y = first_row; y < end_row; ++y) {
      const std::uint8_t* valid = image_.valid.row(y);
      for (int x = tile.first_column, end = tile.end_column; x < end; ++x) {
        pixels[count] = {x, y};
        count += valid[x];
      }
    }
    return count;
  }

  /// Reads the samples at `positions`, and sets each center to the mean of its tile's samples.
  void initialize_centers(const std::vector<Pixel>& positions) {
    samples_ = FloatMatrix(tiles_.size(), dims_ * kSamples);
    centers_ = FloatMatrix(tiles_.size(), dims_);
    const int width = image_.width();
    for (std::size_t tile = 0; tile < tiles_.size(); ++tile) {
      const Pixel* pixels = &positions[tile * kSamples];
      float* output = samples_.row(tile);
      for (int c = 0; c < channel_count_; ++c, output += kSamples) {
        const float* plane = image_.colors.data(c);
        for (std::size_t i = 0; i < kSamples; ++i) {
          output[i] = plane[pixels[i].y * width + pixels[i].x];
        }
      }
      for (std::size_t i = 0; i < kSamples; ++i) {
        output[i] = static_cast<float>(pixels[i].x);
        output[kSamples + i] = static_cast<float>(pixels[i].y);
      }
      for (std::size_t d = 0; d < dims_; ++d) {
        centers_(tile, d) = sum_pairwise<kSamples>(&samples_(tile, d * kSamples)) / kSamples;
      }
    }
  }

  /// Returns the RMS color distance between a tile's samples and its center, averaged over tiles.
  float compute_color_deviation() const {
    double sum = 0;
    std::array<float, kSamples> distances{};
    for (std::size_t tile = 0; tile < tiles_.size(); ++tile) {
      linalg::compute_squared_distances(get_samples(tile, channel_count_), centers_.row(tile),
                                        distances.data());
      sum += std::sqrt(sum_pairwise<kSamples>(distances.data()) / kSamples);
    }
    return static_cast<float>(sum / static_cast<double>(tiles_.size()));
  }

  void scale_positions(float compactness) {
    pixel_size_ = {compactness * static_cast<float>(columns_) / static_cast<float>(image_.width()),
                   compactness * static_cast<float>(rows_) / static_cast<float>(image_.height())};
    for (std::size_t tile = 0; tile < tiles_.size(); ++tile) {
      std::size_t d = channel_count_;
      for (const float size : pixel_size_) {
        for (std::size_t i = 0; i < kSamples; ++i) samples_(tile, d * kSamples + i) *= size;
        centers_(tile, d++) *= size;
      }
    }
  }

  const WorkingImage& image_;
  int rows_;
  int columns_;
  int channel_count_;
  std::size_t dims_;
  std::array<float, 2> pixel_size_{};  ///< Along x and y, in color units.
  std::vector<SeedTile> tiles_;
  std::vector<std::size_t> row_starts_{0};  ///< Indices into `tiles_`.
  FloatMatrix centers_;
  FloatMatrix samples_;  ///< Each row holds the planar points of one tile.
};

}  // namespace

Runs compute_superpixels(const WorkingImage& image, Index count, int threads,
                         std::initializer_list<FunctionRef<void()>> side_tasks) {
  std::unique_ptr<Slic> slic;
  parallel_for(1 + static_cast<Index>(side_tasks.size()), threads, [&](Index task, int) {
    if (task > 0) return side_tasks.begin()[task - 1]();
    const auto area = static_cast<double>(image.valid_count);
    slic = std::make_unique<Slic>(image, std::max(area / static_cast<double>(count), 1.0));
    for (int iteration = 0; iteration < kIterations; ++iteration) slic->update_centers();
  });
  return enforce_connectivity(slic->label_pixels(threads), count, slic->get_center_colors(),
                              threads);
}

}  // namespace spectralcut
