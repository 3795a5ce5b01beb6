// Clusters pixels by a spectral cut of the graph that connects all pairs of pixels (Chen and
// Wang 2008; Fowlkes et al. 2004). With the default solver, time is linear in the pixels and
// memory beyond the labels is bounded. Given strokes, it learns their classes instead.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "spectralcut/image_view.hpp"
#include "spectralcut/objective.hpp"

namespace spectralcut {

/// The affinity between two pixels.
enum class Kernel {
  wmd,          ///< Gaussian in the weighted Mahalanobis distance of position and appearance.
  mahalanobis,  ///< The same with one covariance for the whole image.
  chi2,         ///< Local histograms of color and texture.
  contour,      ///< The edges crossed by the cheapest path between the pixels.
  squared,      ///< One minus the squared distance.
  wmd_inner     ///< One plus the inner-product form of `wmd`.
};

enum class Solver {
  nystrom,   ///< Eigenvectors from a few landmarks, then k-means.
  exact,     ///< Eigenvectors of the whole affinity matrix, then k-means. For small images.
  recursive  ///< Two-way normalized cuts of the whole matrix (Shi and Malik 2000). Likewise.
};

enum class Sampling { spread, random };

std::vector<std::string_view> kernel_names();
Kernel parse_kernel(std::string_view name);
Solver parse_solver(std::string_view name);
Sampling parse_sampling(std::string_view name);

struct SegmentOptions {
  std::optional<int> classes = 3;  ///< Empty chooses by the eigengap; pure noise is one class.
  Kernel kernel = Kernel::wmd;
  Objective objective = Objective::ncut;
  Solver solver = Solver::nystrom;
  std::uint64_t seed = 0;
  /// Clusters denoised blocks of a few pixels, removes speckle, and refines borders per pixel.
  bool refine = true;
  std::vector<double> spacing;  ///< A pixel's length along each axis; empty means equal.

  /// Affinity is exp(-d^2 / (2 width^2)), or 1 - d^2 / (2 width^2). Empty adapts it to the data.
  std::optional<double> width;
  double position_weight = 0.5;  ///< 1 weights position as in the paper; 0 ignores it.
  double variance_floor = 0.05;  ///< Added to each class's variances, as a fraction of the total.
  double regularization = 0.01;  ///< Dcut's mu, as a fraction of the number of nodes.
  /// How many classes the pre-partition of `wmd` has. Empty means `classes`, from 3 up to 16.
  std::optional<int> partition_classes;

  int landmarks = 100;
  Sampling sampling = Sampling::spread;  ///< How the landmarks are chosen.
  int samples = 4096;                    ///< How many nodes Nyström's eigenvectors are fitted on.
  std::optional<int> eigenvectors;       ///< Empty means one per class, and up to two more.
  bool unit_rows = true;                 ///< Scales each node's embedding to unit length.
  int threads = 0;

  /// Throws if a value is invalid for any image.
  void validate() const;
};

/// An image of one to three axes, or one block of a larger image.
struct Patch {
  ImageView image;
  Dims origin;  ///< Where the block starts in the larger image; empty means at zero.
  Dims extent;  ///< The larger image's shape; empty means the block's own.
  /// The caller's own pre-partition for `wmd`: a class below 16 for each pixel, or kInvalid.
  /// Where none is given, a pixel joins the class whose mean appearance is nearest.
  std::optional<ImageView> partition;
  /// Strokes to learn the classes from: for each pixel a number from 1 to 254, or 0 for none. Of
  /// the options, only `refine`, `spacing` and `threads` then apply.
  std::optional<ImageView> seeds;

  Patch(const ImageView& pixels, const Dims& block_origin = {}, const Dims& full_shape = {})
      : image(pixels), origin(block_origin), extent(full_shape) {}
};

/// How to learn from strokes on an image too large to read. Divide it into tiles of `side` pixels
/// along each axis, and take those that contain a seed, in row-major order, each with a `margin`
/// whose seeds are zero. As patches they give exactly the fit of the whole image.
struct SeedTiles {
  Index side;
  Index margin;
};
SeedTiles seed_tiles(int axes);

/// The sufficient statistics of the class means. Those of an image's blocks can be added.
struct ClassSums {
  std::vector<Index> counts;
  std::vector<double> sums;  ///< Classes x channels, in the image's units.

  ClassSums& operator+=(const ClassSums& other);
  std::vector<double> means() const;  ///< NaN for a class without pixels.
};

namespace engines::segment {
struct Model;
struct SampledTile;
}  // namespace engines::segment

/// Copies of small tiles of images, for one fit to more pixels than memory holds. The tiles keep
/// the full resolution, since subsampling an image would turn its texture into noise.
///
/// Samples can be added in any order, and those of an image's blocks sum to that of the whole.
class PixelSample {
 public:
  /// With more images than this, some are not sampled.
  static constexpr Index kMostImages = 512;
  /// The approximate size of the sample. A smaller image is its own sample.
  static constexpr Index kMostPixels = 1 << 21;

  /// Samples an image, or a block of one, which is `image_index` of the `image_count` in the fit.
  explicit PixelSample(const Patch& patch, Index image_index = 0, Index image_count = 1,
                       int threads = 1);

  /// The blocks of an image of shape `extent` must start at multiples of the result.
  static Dims alignment(const Dims& extent, Index image_count = 1);

  PixelSample& operator+=(const PixelSample& other);

  /// Views of the tiles. If any is RGB, gray ones are read as RGB. Throws if there is none.
  std::vector<Patch> patches() const { return make_patches(false); }
  /// Views of small areas that cover the distinct colors of all pixels, however rare. They are not
  /// representative, so a fit only searches them for classes that `patches()` lacks.
  std::vector<Patch> exemplars() const { return make_patches(true); }

  /// For transfer between processes of the same version.
  std::string serialize() const;
  static PixelSample deserialize(std::string_view bytes);

 private:
  PixelSample() = default;
  std::vector<Patch> make_patches(bool are_exemplars) const;

  std::vector<std::shared_ptr<const engines::segment::SampledTile>> tiles_;
  int exponent_ = 0;  ///< The resolution of the exemplars' colors.
};

/// A fitted cut, which labels any image of the same kind. It is immutable, cheap to copy
/// and thread-safe.
class SegmentModel {
 public:
  explicit SegmentModel(engines::segment::Model model);

  int classes() const;
  /// The label of each class, ascending: the strokes' numbers, or else 0, 1, ...
  std::vector<std::uint8_t> numbers() const;
  bool is_seeded() const;
  Kernel kernel() const;
  const Selection& selection() const;
  bool is_rgb() const;
  /// The leading eigenvalues of the cut, largest first. The recursive solver has one per split, and
  /// a fit to strokes has none.
  const std::vector<double>& eigenvalues() const;

  /// Writes a class for each pixel, or kInvalid. Classes keep their numbers.
  void apply(const Patch& patch, const LabelView& labels, int threads = 0) const;

  /// Sums `image` by class, where `labels` is the result of `apply`.
  ClassSums sums(const ImageView& image, const ImageView& labels, int threads = 0) const;

  /// A block's labels equal the whole image's, except within this many pixels of a face at
  /// which it was cropped. Empty for the contour kernel, whose paths cross the whole image.
  std::optional<Dims> halo() const;

  int embedding_size() const;
  /// `embedding_size()` coordinates for each pixel, packed; zeros for invalid pixels. After
  /// strokes they are a score for each class: these add up to 1, and the highest wins.
  std::vector<float> embed(const Patch& patch, int threads = 0) const;

  /// Writes a saved fit: see saved.hpp.
  void save(const std::filesystem::path& path) const;
  std::string serialize() const;
  static SegmentModel deserialize(std::string_view bytes);

  const engines::segment::Model& state() const { return *model_; }

 private:
  std::shared_ptr<const engines::segment::Model> model_;
};

struct Segments {
  SegmentModel model;
  /// Packed. They count from 0, darkest first, unless strokes number them; or kInvalid.
  std::vector<std::uint8_t> labels;
  std::vector<Index> counts;  ///< Pixels in each class, in the order of `model.numbers()`.
  std::vector<double> means;  ///< Classes x channels, in the image's units.

  void save(const std::filesystem::path& path) const { model.save(path); }
};

/// Returns fewer classes than requested if the image has fewer distinct values.
Segments segment(const Patch& image, const SegmentOptions& options = {});

/// One fit for several images, or for blocks that sample an image too large to read. If any
/// has seeds, the classes are learned from those; a class may be marked on only some.
SegmentModel fit_segments(const std::vector<Patch>& patches, const SegmentOptions& options = {});
SegmentModel fit_segments(const PixelSample& sample, const SegmentOptions& options = {});

/// Finds another number of classes from the eigenvectors that `model` already has.
Segments recluster(const SegmentModel& model, const Patch& image, int classes, int threads = 0);
SegmentModel recluster(const SegmentModel& model, const PixelSample& sample, int classes,
                       int threads = 0);

}  // namespace spectralcut
