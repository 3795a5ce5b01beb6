// Compares the shared filters and label routines with brute-force definitions.
#include <numeric>
#include <random>

#include "check.hpp"
#include "core/random.hpp"
#include "filters/derivatives.hpp"
#include "filters/distance.hpp"
#include "filters/gaussian.hpp"
#include "filters/local_maxima.hpp"
#include "filters/morphology.hpp"
#include "filters/read_gray.hpp"
#include "filters/reconstruction.hpp"
#include "filters/resample.hpp"
#include "labels/basin_watershed.hpp"
#include "labels/holes.hpp"
#include "labels/marker_watershed.hpp"

using namespace spectralcut;

namespace {

constexpr Spacing kSpacing{2.5, 1, 0.7};
using FloatView = ArrayView<const float>;

template <class Visit>
void for_each_pixel(const Box& box, Visit&& visit) {
  for_each_row(box, [&](Index3 position) {
    for (; position[2] < box.end(2); ++position[2]) visit(std::as_const(position));
  });
}

/// Visits the valid pixels within `radius` of `center`.
template <class Visit>
void for_each_neighbor(FloatView image, const Index3& center, const Index3& radius, Visit&& visit) {
  for_each_pixel(Box{center, {1, 1, 1}}.expanded(radius).intersected(image.box()),
                 [&](const Index3& position) {
                   if (!std::isnan(*image.at(position))) visit(position, *image.at(position));
                 });
}

/// Visits images and volumes of random integers, with no, few and many invalid pixels.
template <class Visit>
void for_each_image(Visit&& visit) {
  std::mt19937 random(1);
  for (const Index3& shape : {Index3{1, 27, 75}, Index3{9, 7, 11}, Index3{5, 1, 8},
                              Index3{2, 60, 1}, Index3{1, 3, 110}, Index3{1, 1, 1}}) {
    for (const unsigned invalid_per_1000 : {0U, 3U, 300U}) {
      const Array<float> image(Box{{2, 5, 3}, shape});
      for (float& value : image)
        value = random() % 1000 < invalid_per_1000 ? NAN : static_cast<float>(random() % 50);
      visit(image);
    }
  }
}

bool is_near(double actual, double expected, double tolerance = 1e-4) {
  return std::isnan(expected) ? std::isnan(actual) : std::abs(actual - expected) <= tolerance;
}

/// Checks `filter` against `reference` on the whole image, and bit for bit on tiles with a `halo`.
template <class Filter, class Reference>
void check_filter(FloatView image, const Index3& halo, Filter&& filter, Reference&& reference) {
  const Array<float> whole(image.box());
  filter(image, whole);
  for_each_pixel(image.box(), [&](const Index3& position) {
    CHECK(
        is_near(*whole.at(position), std::isnan(*image.at(position)) ? NAN : reference(position)));
  });
  for_each_tile<Array<float>>(image.box(), {2, 6, 7}, {1, 1, 1}, 1,
                              [&](const Box& tile, auto& window) {
                                window.resize(tile.expanded(halo).intersected(image.box()));
                                copy_box(image, window.box(), window);
                                const Array<float> output(tile);
                                filter(window, output);
                                for_each_pixel(tile, [&](const Index3& position) {
                                  CHECK(is_near(*output.at(position), *whole.at(position), 0));
                                });
                              });
}

/// The valid values before and after `position` along `axis`, or NaN.
std::pair<double, double> get_neighbors(FloatView image, const Index3& position, int axis) {
  const Index stride = compute_strides(image.shape())[axis];
  return {position[axis] > image.box().first[axis] ? image.at(position)[-stride] : NAN,
          position[axis] + 1 < image.box().end(axis) ? image.at(position)[stride] : NAN};
}

double compute_squared_distance(const Index3& a, const Index3& b) {
  double sum = 0;
  for (int axis = 0; axis < 3; ++axis) sum += std::pow((a[axis] - b[axis]) * kSpacing[axis], 2);
  return sum;
}

}  // namespace

TEST(gaussian_smoothing_is_the_weighted_mean_of_the_valid_pixels) {
  for_each_image([](FloatView image) {
    const Spacing sigmas = convert_to_pixels(1.4, kSpacing);
    const Index3 radius = get_gaussian_radius(sigmas);
    const auto filter = [&](FloatView input, ArrayView<float> output) {
      smooth_gaussian(input, sigmas, output);
    };
    check_filter(image, radius, filter, [&](const Index3& center) {
      double sum = 0;
      double total_weight = 0;
      for_each_neighbor(image, center, radius, [&](const Index3& position, float value) {
        const double weight =
            std::exp(-compute_squared_distance(position, center) / (2 * 1.4 * 1.4));
        sum += weight * value;
        total_weight += weight;
      });
      return sum / total_weight;
    });
  });
}

TEST(derivatives_use_the_spacing_and_only_valid_neighbors) {
  for_each_image([](FloatView image) {
    for (const auto differentiate : {compute_gradient_magnitude, compute_laplacian}) {
      const auto filter = [&](FloatView input, ArrayView<float> output) {
        differentiate(input, kSpacing, output);
      };
      check_filter(image, {1, 1, 1}, filter, [&](const Index3& position) {
        const double center = *image.at(position);
        double squared_gradient = 0;
        double laplacian = 0;
        for (int axis = 0; axis < 3; ++axis) {
          auto [before, after] = get_neighbors(image, position, axis);
          const double length = std::isnan(before + after) ? 1 : 2;
          before = std::isnan(before) ? center : before;
          after = std::isnan(after) ? center : after;
          squared_gradient += std::pow((after - before) / length / kSpacing[axis], 2);
          laplacian += (before + after - 2 * center) / std::pow(kSpacing[axis], 2);
        }
        return differentiate == compute_laplacian ? laplacian : std::sqrt(squared_gradient);
      });
    }
  });
}

TEST(erosion_is_the_minimum_and_closing_is_extensive_and_idempotent) {
  for_each_image([](FloatView image) {
    const Index3 radius{1, 2, 3};
    const auto filter = [&](FloatView input, ArrayView<float> output) {
      Array<float> padded;
      apply_morphology(input, radius, {MorphologyStep::erosion}, output, padded);
    };
    check_filter(image, radius, filter, [&](const Index3& center) {
      float minimum = HUGE_VALF;
      for_each_neighbor(image, center, radius,
                        [&](const Index3&, float value) { minimum = std::min(minimum, value); });
      return minimum;
    });
    const Array<float> closed = compute_closing(image, radius);
    const Array<float> closed_twice = compute_closing(closed, radius);
    for (Index i = 0; i < image.size(); ++i)
      CHECK(std::isnan(image[i]) ? std::isnan(closed[i])
                                 : closed[i] >= image[i] && closed_twice[i] == closed[i]);
  });
}

TEST(reconstruction_equals_repeated_geodesic_erosion) {
  std::mt19937 random(1);
  for (const Box& box : {make_box_2d(20, 70), make_box_2d(1, 9), make_box_2d(9, 1)}) {
    const Array<std::uint8_t> mask(box);
    const Array<std::uint8_t> marker(box, 1, 255);
    for (std::uint8_t& value : mask) value = static_cast<std::uint8_t>(random());
    marker[4] = mask[4];
    const Array<std::uint8_t> expected = copy_array(marker);
    for (int pass = 0; pass < 300; ++pass) {
      const Array<std::uint8_t> vertical = compute_erosion(expected, {0, 1, 0});
      const Array<std::uint8_t> horizontal = compute_erosion(expected, {0, 0, 1});
      for (Index i = 0; i < mask.size(); ++i)
        expected[i] = std::max(mask[i], std::min(vertical[i], horizontal[i]));
    }
    reconstruct_by_erosion(mask, marker, 300, 2);
    CHECK(std::equal(marker.begin(), marker.end(), expected.begin()));
  }
}

TEST(local_maxima_are_the_first_of_their_neighborhoods) {
  for_each_image([](FloatView image) {
    for (const Index3& radius : {Index3{1, 1, 1}, Index3{0, 2, 4}, Index3{2, 1, 0}}) {
      Vector<Index3> expected;
      for_each_pixel(image.box(), [&](const Index3& center) {
        const float peak = *image.at(center);
        bool is_maximum = peak >= 40;
        for_each_neighbor(image, center, radius, [&](const Index3& position, float value) {
          is_maximum &= position < center ? value < peak : value <= peak;
        });
        if (is_maximum) expected.push_back(center);
      });
      CHECK(find_local_maxima(image, radius, 40, image.box()) == expected);
    }
  });
}

TEST(downsampling_averages_the_valid_pixels_of_each_block) {
  for_each_image([](FloatView image) {
    const Index3 block_shape{2, 3, 4};
    const Array<float> means(image.box().downscaled(block_shape));
    downsample_mean(image, block_shape, means);
    for_each_pixel(means.box(), [&](const Index3& block) {
      double sum = 0;
      double count = 0;
      for_each_pixel(Box{block, {1, 1, 1}}.upscaled(block_shape).intersected(image.box()),
                     [&](const Index3& position) {
                       if (std::isnan(*image.at(position))) return;
                       sum += *image.at(position);
                       ++count;
                     });
      CHECK(is_near(*means.at(block), sum / count));
    });
  });
}

TEST(upsampling_restores_a_linear_gradient_between_the_block_centers) {
  const Index3 block_shape{2, 3, 4};
  const Array<float> gradient(Box{{2, 3, 8}, {8, 15, 28}});
  for_each_pixel(gradient.box(), [&](const Index3& position) {
    *gradient.at(position) = static_cast<float>(5 * position[0] - 2 * position[1] + position[2]);
  });
  const Array<float> means(gradient.box().downscaled(block_shape));
  const Array<float> restored(gradient.box().expanded({-1, -1, -2}));
  downsample_mean(gradient, block_shape, means);
  upsample_linear(means, block_shape, restored);
  for_each_pixel(restored.box(), [&](const Index3& position) {
    CHECK(is_near(*restored.at(position), *gradient.at(position)));
  });
  *means.at({2, 2, 4}) = NAN;
  upsample_linear(means, block_shape, restored);
  CHECK(std::count_if(restored.begin(), restored.end(), [](float value) {
          return std::isnan(value);
        }) == count_elements(block_shape));
}

TEST(a_box_of_an_image_is_read_with_its_invalid_pixels) {
  for_each_image([](FloatView image) {
    const ImageView view = view_as_image(image, image.box());
    const Box whole{{}, image.shape()};
    for (const Index3& margin : {Index3{0, 0, 0}, Index3{0, 1, 0}, Index3{0, 1, 2}}) {
      const Array<float> output(
          whole.expanded({0, -margin[1] * (image.height() > 2), -margin[2] * (image.width() > 4)}));
      read_gray(ImageGray(view), {10, -2}, output);
      for_each_pixel(output.box(), [&](const Index3& position) {
        CHECK(is_near(*output.at(position), 20 - 2 * image[whole.index_of(position)], 0));
      });
    }
  });
}

TEST(distances_and_nearest_sources_equal_those_of_an_exhaustive_search) {
  for_each_image([](FloatView image) {
    std::vector<Index3> positions;
    for_each_pixel(image.box(), [&](const Index3& position) { positions.push_back(position); });
    const auto is_source = [&](Index index) { return index == 0 || std::isnan(image[index]); };
    for (const bool has_labels : {false, true}) {
      const Array<float> distances(image.box());
      const Array<std::int32_t> nearest(has_labels ? image.box() : Box{});
      std::iota(nearest.begin(), nearest.end(), 0);
      for (Index i = 0; i < image.size(); ++i) distances[i] = is_source(i) ? 0 : HUGE_VALF;
      DistanceTransform().compute_squared(distances, kSpacing, nearest);
      for (Index i = 0; i < image.size(); ++i) {
        double expected = HUGE_VAL;
        for (Index j = 0; j < image.size(); ++j) {
          if (is_source(j))
            expected = std::min(expected, compute_squared_distance(positions[i], positions[j]));
        }
        CHECK(is_near(distances[i], expected, 1e-2));
        if (!has_labels) continue;
        CHECK(is_source(nearest[i]));
        CHECK(
            is_near(compute_squared_distance(positions[i], positions[nearest[i]]), expected, 1e-2));
      }
    }
  });
}

TEST(components_without_a_marker_are_flooded_over_the_lowest_contact) {
  std::vector<std::int32_t> labels{1, 1, 3, 3, 4, 2, 2, 0, 1, 0, 2, 5};
  const std::vector<std::uint8_t> markers{1, 0, 0, 0, 0, 0, 2, 0, 0, 0, 2, 5};
  const std::vector<float> elevations{0, 2, 0, 3, 1, 0, 0, 0, 0, 0, 0, 0};
  const Index3 shape{1, 1, 12};
  flood_from_markers(
      Runs(labels.data(), shape, 0), Runs(markers.data(), shape, std::uint8_t{0}), 1, 1,
      [&](Index, std::int32_t x) { return elevations[x]; },
      [&](Index, const Run& run) { std::fill_n(&labels[run.first], run.length(), run.label); });
  CHECK(labels == std::vector<std::int32_t>{1, 1, 1, 1, 2, 2, 2, 0, 0, 0, 2, 5});
}

TEST(basins_merge_in_the_order_of_their_saddles) {
  const Array<float> elevation(make_box_2d(3, 9), 1, NAN);
  const std::vector<float> profile{9, 2, 6, 5, 7, 3, 1};
  std::copy(profile.begin(), profile.end(), elevation.row(1) + 1);
  BasinWatershed watershed;
  CHECK(watershed.find_basins(elevation) == 3);
  std::vector<float> prominences;
  watershed.merge_basins([&](std::int32_t, std::int32_t, float prominence) {
    prominences.push_back(prominence);
    return prominence < 2;
  });
  CHECK(prominences == std::vector<float>{1, 5} && watershed.maxima() == Vector<float>{9, 7});
  const std::vector<std::int32_t> expected{-1, 0, 0, 1, 1, 1, 1, 1, -1};
  CHECK(std::equal(expected.begin(), expected.end(), watershed.labels().row(1)));
}

TEST(basins_do_not_depend_on_the_thread_count) {
  for (const Box& box : {make_box_2d(500, 600), Box{{}, {70, 60, 80}}}) {
    const Array<float> elevation(box, 1, NAN);
    const Box inner = box.expanded({box.shape[0] > 1 ? -1 : 0, -1, -1});
    Random random(1);
    for_each_row(inner, [&](const Index3& start) {
      // The ramp makes paths of ascent that cross several bands.
      for (Index x = 0; x < inner.shape[2]; ++x) {
        const double value = x < 9 ? static_cast<double>(box.index_of(start)) : random.uniform();
        elevation.at(start)[x] = value < 0.1 ? NAN : static_cast<float>(value);
      }
    });
    BasinWatershed serial, parallel;
    CHECK(serial.find_basins(elevation) == parallel.find_basins(elevation, 3));
    for (BasinWatershed* watershed : {&serial, &parallel})
      watershed->merge_basins(
          [](std::int32_t, std::int32_t, float prominence) { return prominence < 0.2; });
    CHECK(serial.basin_count() > 100 && serial.maxima() == parallel.maxima());
    CHECK(std::equal(serial.labels().begin(), serial.labels().end(), parallel.labels().begin()));
    CHECK(serial.boundary_faces().size() == parallel.boundary_faces().size());
  }
}

TEST(holes_are_filled_unless_they_reach_the_border) {
  const std::vector<std::uint8_t> mask{1, 1, 1, 0, 1, 0, 1,  //
                                       1, 0, 1, 0, 1, 0, 1,  //
                                       1, 1, 1, 0, 1, 1, 1};
  const GridGeometry geometry{{1, 3, 7}, {1, 1, 1}, 2};
  const Runs runs(mask.data(), geometry.shape, std::uint8_t{0});
  const Blobs blobs(Holes(runs, geometry, 1).fill(), geometry, 1);
  CHECK(blobs.count_pixels() == Vector<Index>{9, 7});
  CHECK(blobs.compute_boxes()[1].first == Index3{0, 0, 4});
  CHECK_NEAR(blobs.compute_shapes()[0].radius, 6 / 3.141592653589793, 1e-12);
}
