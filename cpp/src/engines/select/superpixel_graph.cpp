#include "engines/select/superpixel_graph.hpp"

#include <cmath>
#include <limits>

#include "analysis/noise/noise_profile.hpp"
#include "core/sampling.hpp"
#include "features/hierarchy/merging.hpp"
#include "filters/read_gray.hpp"
#include "graph/merge_tree.hpp"
#include "image/window.hpp"
#include "linalg/squared_distance.hpp"

namespace spectralcut::engines::select {
namespace {

// The saliency of an edge is the logarithm of the scale that merges its superpixels, minus the
// median over all edges. Conductance falls, and geodesic length rises, with these powers of scale.
constexpr float kConductancePower = 0.6F;
constexpr float kGeodesicPower = 0.3F;
constexpr float kMinSaliency = -5;
constexpr float kMaxSaliency = 20;
constexpr float kMinColorDistance = 0.3F;  // in Lab units
constexpr Index kMaxBlocks = 360'000;
// An image is noisy unless adjacent blocks are this correlated.
constexpr double kMinCorrelation = 0.6;
constexpr Index kMaxDenoisingFactor = 4;
constexpr Index kMinDenoisedBlocks = 4000;

Index choose_factor(const Index3& shape) {
  Index factor = 1;
  while (divide_up(shape[1], factor) * divide_up(shape[2], factor) > kMaxBlocks) ++factor;
  return factor;
}

NoiseEstimate estimate_lightness_noise(const WorkingImage& image) {
  const ImageView view =
      view_as_image(image.lightness(), image.valid.box()).with_mask(image.valid.data());
  return measure_noise_profile(ImageGray(view));
}

/// Reads the window, and increases `factor` while noise hides colors and edges. If larger blocks
/// still show only noise, the variation is texture, and `factor` is restored.
WorkingImage read_denoised(const WorkingImageReader& reader, const Box& window, Index& factor) {
  const Index min_factor = factor;
  for (;; factor *= 2) {
    WorkingImage image = reader.read(window, factor);
    const bool is_last =
        factor == kMaxDenoisingFactor * min_factor || image.valid.size() <= kMinDenoisedBlocks;
    if (is_last && factor == min_factor) return image;
    const NoiseEstimate noise = estimate_lightness_noise(image);
    if (noise.is_constant || noise.correlation > kMinCorrelation) return image;
    if (!is_last) continue;
    if (noise.texture != Texture::noise) return image;
    return reader.read(window, factor = min_factor);
  }
}

std::vector<Superpixel> measure_superpixels(const Runs& runs,
                                            const Array<std::uint8_t>& codewords) {
  std::vector<Superpixel> superpixels(runs.label_count());
  runs.for_each([&](Index y, std::int32_t i) {
    const Run& run = runs[i];
    Superpixel& node = superpixels[run.label];
    const auto length = static_cast<float>(run.length());
    node.area += length;
    node.y += length * (static_cast<float>(y) + 0.5F);
    node.x += length * static_cast<float>(run.first + run.end) / 2;
    const std::uint8_t* row = codewords.row(y);
    for (std::int32_t x = run.first; x < run.end; ++x) ++node.histogram[row[x]];
  });
  for (Superpixel& node : superpixels) node.y /= node.area, node.x /= node.area;
  return superpixels;
}

std::vector<Point> find_image_border(const Array<std::int32_t>& labels) {
  // In a more elongated image, the long sides are omitted: every superpixel would touch them.
  constexpr Index kMaxAspectRatio = 16;
  const Index height = labels.height();
  const Index width = labels.width();
  std::vector<Point> blocks;
  const auto add_line_ends = [&](Index start, Index stride, Index count) {
    for (const Index step : {stride, -stride}) {
      Index index = step > 0 ? start : start + stride * (count - 1);
      Index remaining = count;
      for (; remaining > 0 && labels[index] < 0; --remaining) index += step;
      if (remaining > 0)
        blocks.push_back(
            {static_cast<std::int32_t>(index / width), static_cast<std::int32_t>(index % width)});
    }
  };
  if (width * kMaxAspectRatio > height) {
    for (Index y = 0; y < height; ++y) add_line_ends(y * width, 1, width);
  }
  if (height * kMaxAspectRatio > width) {
    for (Index x = 0; x < width; ++x) add_line_ends(x, width, height);
  }
  return blocks;
}

/// Returns the mean colors and sets each `variance`. Both are estimated from the histograms, which
/// is accurate enough and needs no pass over the blocks.
linalg::FloatMatrix measure_colors(std::vector<Superpixel>& superpixels,
                                   const linalg::FloatMatrix& codebook) {
  linalg::FloatMatrix means(superpixels.size(), codebook.cols());
  for (std::size_t i = 0; i < superpixels.size(); ++i) {
    Superpixel& node = superpixels[i];
    std::array<std::uint8_t, kColorCodewords> used{};
    std::size_t count = 0;
    for (std::size_t k = 0; k < codebook.rows(); ++k) {
      used[count] = static_cast<std::uint8_t>(k);
      count += static_cast<std::size_t>(node.histogram[k] > 0);
    }
    std::for_each_n(used.begin(), count, [&](std::size_t k) {
      for (std::size_t c = 0; c < codebook.cols(); ++c)
        means(i, c) += node.histogram[k] / node.area * codebook(k, c);
    });
    std::for_each_n(used.begin(), count, [&](std::size_t k) {
      node.variance += node.histogram[k] / node.area *
                       linalg::squared_distance(codebook.row(k), means.row(i), means.cols());
    });
  }
  return means;
}

float compute_median(std::vector<float> values) { return values.empty() ? 0 : median(values); }

/// Returns an edge between the superpixels of each boundary, with its length as the weight.
std::vector<linalg::Edge> list_edges(const RegionGraph& regions) {
  std::vector<linalg::Edge> edges;
  edges.reserve(regions.boundaries.size());
  for (const BoundaryStats& boundary : regions.boundaries)
    edges.push_back(
        {regions.superpixels[boundary.a], regions.superpixels[boundary.b], boundary.length});
  return edges;
}

void weigh_edges(SuperpixelGraph& graph, const std::vector<linalg::Edge>& edges,
                 const std::vector<RegionMerge>& merges, int threads) {
  const std::size_t count = graph.superpixels.size();
  const MergeTree tree(merges, count);
  const linalg::FloatMatrix& colors = graph.mean_colors;
  std::vector<float> color_distances(edges.size());
  std::vector<float> log_scales(edges.size());
  for (std::size_t i = 0; i < edges.size(); ++i) {
    const auto [a, b, length] = edges[i];
    color_distances[i] =
        std::sqrt(linalg::squared_distance(colors.row(a), colors.row(b), colors.cols()));
    const float scale = tree.find_lowest_common_ancestor(a, b)->scale;
    log_scales[i] = std::log(std::max(scale, std::numeric_limits<float>::min()));
  }
  const float median_log_scale = compute_median(log_scales);
  const float median_distance = compute_median(color_distances) + kMinColorDistance;
  const float width = std::sqrt(graph.mean_area);

  std::vector<linalg::Edge> conductances = edges;
  std::vector<linalg::Edge> spatial = edges;
  std::vector<linalg::Edge> geodesic = edges;
  for (std::size_t i = 0; i < edges.size(); ++i) {
    const Superpixel& a = graph.superpixels[edges[i].a];
    const Superpixel& b = graph.superpixels[edges[i].b];
    const float saliency = std::clamp(log_scales[i] - median_log_scale, kMinSaliency, kMaxSaliency);
    const float contrast = color_distances[i] / median_distance;
    conductances[i].weight *=
        std::exp(-kConductancePower * saliency) / (1 + contrast * contrast) / width;
    spatial[i].weight = std::hypot(a.y - b.y, a.x - b.x) / width;
    geodesic[i].weight = std::exp(kGeodesicPower * saliency);
  }
  parallel_for(3, threads, [&](Index task, int) {
    if (task == 0) graph.laplacian.set_edges(conductances);
    if (task == 1) graph.spatial_paths = {count, spatial};
    if (task == 2) graph.geodesic_paths = {count, geodesic};
  });
}

}  // namespace

Box SuperpixelGraph::to_blocks(const Box& pixels) const {
  const Index3 first{0, pixels.first[1] - window.first[1], pixels.first[2] - window.first[2]};
  return Box{first, pixels.shape}.downscaled({1, factor, factor});
}

Box SuperpixelGraph::to_pixels(const Box& blocks) const {
  const Box pixels = blocks.upscaled({1, factor, factor});
  const Index3 first{0, pixels.first[1] + window.first[1], pixels.first[2] + window.first[2]};
  return Box{first, pixels.shape}.intersected(window);
}

SuperpixelGraph::SuperpixelGraph(const ImageView& image, const Box& area, int threads)
    : window(area),
      view(crop_view(image, {area.first[1], area.first[2]}, {area.shape[1], area.shape[2]})),
      factor(choose_factor(area.shape)) {
  const WorkingImageReader reader(view, threads);
  scale = reader.source().scale();
  const WorkingImage working_image = read_denoised(reader, {{}, area.shape}, factor);
  Oversegmentation oversegmentation = oversegment_image(working_image, threads);
  RegionGraph regions = build_region_graph(working_image, oversegmentation, threads);
  codebook = std::move(oversegmentation.color_codebook);
  codewords = std::move(oversegmentation.color_codewords);
  runs = std::move(oversegmentation.superpixels);
  const std::vector<linalg::Edge> edges = list_edges(regions);
  std::vector<RegionMerge> merges;
  // Merging is sequential, so all that does not depend on it runs meanwhile.
  parallel_for(5, threads, [&](Index task, int) {
    if (task == 0)
      merges = compute_merge_sequence(std::move(regions), oversegmentation.nominal_count);
    if (task == 1) {
      superpixels = measure_superpixels(runs, codewords);
      mean_colors = measure_colors(superpixels, codebook);
    }
    if (task == 2) laplacian = {static_cast<std::size_t>(runs.label_count()), edges};
    if (task == 3) block_edges = compute_edge_capacities(working_image.colors, working_image.valid);
    if (task == 4) {
      labels = rasterize_superpixels(runs, codewords.box());
      image_border = find_image_border(labels);
    }
  });
  for (const Superpixel& node : superpixels)
    mean_area += node.area / static_cast<float>(superpixels.size());
  weigh_edges(*this, edges, merges, threads);
}

}  // namespace spectralcut::engines::select
