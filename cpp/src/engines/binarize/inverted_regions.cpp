// An inverted region is a dark component with a simple outline whose holes are letters. The holes
// of bold letters, codes and halftones are mostly convex, those of a drawing form no words, and
// handwriting and stains have a winding outline.
#include <atomic>
#include <utility>

#include "engines/binarize/component.hpp"
#include "engines/binarize/stages.hpp"
#include "engines/binarize/weighted_histogram.hpp"
#include "labels/blobs.hpp"
#include "labels/components.hpp"
#include "labels/label_reducer.hpp"

namespace spectralcut::engines::binarize {
namespace {

/// The blurred border of a region extends at most this many pixels to either side.
constexpr Index kMaxOutlineWidth = 16;

/// Keeps each nonzero element of `mask` as 1 if the pixel is below `threshold`.
SPECTRALCUT_KERNEL void mark_dark(const Byte* gray, Index count, Byte threshold, Byte* mask) {
#pragma omp simd
  for (Index i = 0; i < count; ++i) mask[i] = (gray[i] < threshold) & (mask[i] != 0);
}

/// Maps `background` to `paper`, and both lighter and darker pixels below it.
SPECTRALCUT_KERNEL void fold_intensities(Byte* gray, Index count, Byte background, Byte paper) {
#pragma omp simd
  for (Index i = 0; i < count; ++i) {
    const Byte distance =
        subtract_saturated(gray[i], background) | subtract_saturated(background, gray[i]);
    gray[i] = subtract_saturated(paper, distance);
  }
}

class InvertedRegions {
 public:
  InvertedRegions(ArrayView<Byte> gray, Byte threshold, Byte paper, int threads)
      : gray_(gray), threshold_(threshold), paper_(paper), threads_(threads) {}

  /// Pixels count as light in the blocks where `is_searched` is zero. Gives up on noise, whose runs
  /// and components would take more memory than its pixels.
  bool find_regions(ByteView is_searched) {
    const Index budget = std::max<Index>(gray_.size(), 4'000'000);
    const Index max_runs = budget / static_cast<Index>(sizeof(Run));
    const Index width = gray_.width();
    std::atomic<Index> run_count{0};
    runs_ = build_runs(gray_.height(), width, threads_, [&](Index top, Index count, Runs& band) {
      if (run_count > max_runs) return;
      const ByteArray mask(make_box_2d(count, kBlockSize * is_searched.width(), top));
      ByteArray scratch;
      expand_blocks(is_searched, mask, scratch);
      for (Index y = 0; y < count; ++y) {
        dispatch<mark_dark>(gray_.row(top + y), width, threshold_, mask.row(y));
        band.append_row<Byte>(mask.row(y), width, 255);
      }
      run_count += band.size();
    });
    if (run_count > max_runs) return false;
    labels_ = label_components(runs_, gray_.height(), Connectivity::faces, threads_);
    if (labels_.count > budget / static_cast<Index>(sizeof(Component))) return false;
    measure_components();
    find_words();
    measure_holes();
    for (Component& component : components_) {  // each comes after its parent
      if (!component.touches_border && (component.is_dark || is_small_hole(component)))
        component.region = components_[component.parent].region;
      if (component.region < 0 && component.is_dark && component.has_letters() &&
          component.has_simple_outline())
        component.region = region_count_++;
    }
    return region_count_ > 0;
  }

  bool has_dark_component(bool (Component::*predicate)() const) const {
    return std::any_of(components_.begin(), components_.end(), [&](const Component& component) {
      return component.is_dark && (component.*predicate)();
    });
  }

  /// Whether the light components are mostly letters, on a background that reaches the border.
  /// Paper would be one component, and most components of a code are convex.
  bool is_light_text() const {
    Index enclosed_balance = 0;
    Index letter_balance = 0;
    Index light_area = 0;
    Index letter_area = 0;
    Index largest_area = 0;
    for (const Component& component : components_) {
      const Index area = component.area;
      if (component.is_dark) {
        enclosed_balance += component.touches_border ? area : -3 * area;
      } else if (component.exceeds_block()) {
        const bool is_letter = !component.is_convex() && !component.encloses_text();
        letter_balance += is_letter ? 3 : -2;
        light_area += area;
        letter_area += is_letter ? area : 0;
        largest_area = std::max(largest_area, area);
      }
    }
    return enclosed_balance > 0 && letter_balance > 0 && 2 * letter_area > light_area &&
           4 * largest_area < 3 * light_area;
  }

  /// Returns a byte for each row of blocks, which is 0 if the row has changed.
  ByteArray invert_regions() {
    Vector<WeightedHistogram> samples(region_count_);
    runs_.for_each([&](Index y, std::int32_t run) {
      if (const Component& component = get_component(run);
          component.region >= 0 && component.is_dark) {
        for (Index x = runs_[run].first + kBlockSize / 2; x < runs_[run].end; x += kBlockSize)
          samples[component.region].add(gray_.row(y)[x]);
      }
    });
    Vector<Byte> backgrounds(region_count_);
    for (std::int32_t i = 0; i < region_count_; ++i)
      backgrounds[i] = static_cast<Byte>(samples[i].compute_median());
    ByteArray is_unchanged(make_box_2d(divide_up(gray_.height(), kBlockSize), 1), 1, 1);
    runs_.for_each([&](Index y, std::int32_t run) {
      const std::int32_t region = get_component(run).region;
      if (region < 0) return;
      dispatch<fold_intensities>(gray_.row(y) + runs_[run].first, Index{runs_[run].length()},
                                 backgrounds[region], paper_);
      is_unchanged[y / kBlockSize] = 0;
    });
    erase_outlines();
    return is_unchanged;
  }

 private:
  Component& get_component(std::int32_t run) { return components_[labels_.run_components[run]]; }

  void measure_components() {
    const std::int32_t* numbers = labels_.run_components.data();
    const auto measure_row = [&](const Index3&, Index y, LabelReducer<Component>::Band& band) {
      const auto top = static_cast<std::int32_t>(y);
      const bool is_border_row = y == 0 || y == gray_.height() - 1;
      for (std::int32_t i = runs_.row_start(y); i < runs_.row_start(y + 1); ++i) {
        const Run& run = runs_[i];
        band[numbers[i]].add({run.first > 0 ? numbers[i - 1] : -1, run.label != 0,
                              is_border_row || run.first == 0 || run.end == gray_.width(),
                              gray_.row(y)[run.first + run.length() / 2], run.length(),
                              2 * Index{run.length() + 1}, run.first, run.end, top, top + 1});
      }
      if (y == 0) return;
      runs_.for_each_contact_between_rows(
          y - 1, y, Connectivity::faces, [&](const Contact& contact) {
            if (numbers[contact.earlier] == numbers[contact.later])
              band[numbers[contact.later]].perimeter -= 2 * Index{contact.length};
          });
    };
    components_ = reduce_rows<Component>(gray_.shape(), labels_.count, threads_, measure_row);
  }

  /// Whether `hole` is far smaller than its parent and not much thicker, and encloses no more than
  /// the counters of a few letters.
  bool is_small_hole(const Component& hole) const {
    if (hole.is_dark || hole.touches_border || hole.encloses_text()) return false;
    const Component& parent = components_[hole.parent];
    return 5 * hole.box_perimeter() < 2 * parent.box_perimeter() &&
           hole.thickness() < 2 * parent.thickness();
  }

  /// Marks the light holes that have a next letter. They are in the order of their top rows, and a
  /// row of text has fewer than 256 letters.
  void find_words() {
    Vector<std::int32_t> first_holes(labels_.count, -1);  // of each parent, so far
    Vector<std::int32_t> next_holes(labels_.count);
    for (std::int32_t i = labels_.count - 1; i >= 0; --i) {
      Component& hole = components_[i];
      if (hole.is_dark || hole.touches_border) continue;
      std::int32_t next = next_holes[i] = std::exchange(first_holes[hole.parent], i);
      const int end_row = hole.bottom + hole.right - hole.left;
      for (int step = 1; step < 256 && next >= 0 && components_[next].top <= end_row; ++step) {
        Component& other = components_[std::exchange(next, next_holes[next])];
        if (hole.is_next_letter(other)) hole.is_in_word = other.is_in_word = true;
      }
    }
  }

  /// Goes backwards, so that each component is complete before it is added to its parent.
  void measure_holes() {
    for (auto hole = components_.rbegin(); hole != components_.rend(); ++hole) {
      if (hole->touches_border) continue;
      Component& parent = components_[hole->parent];
      const Index outer_perimeter = hole->perimeter - hole->hole_perimeter;
      parent.child_count += hole->exceeds_block() ? 1 : 0;
      parent.hole_perimeter += outer_perimeter;
      if (!is_small_hole(*hole)) {
        ++parent.large_hole_count;
        parent.large_hole_box_perimeter += hole->box_perimeter();
        continue;
      }
      parent.small_hole_perimeter += outer_perimeter;
      if (4 * hole->max_intensity < 3 * threshold_ + paper_) continue;  // noise near the threshold
      parent.small_hole_area += hole->area;
      if (hole->is_convex()) continue;
      ++parent.letter_count;
      parent.isolated_letter_count += hole->is_in_word ? 0 : 1;
      parent.letter_area += hole->area;
    }
  }

  /// The blurred border of a region has become a dark line, which extends as far as the intensity
  /// rises on either side.
  void erase_outlines() {
    Vector<Index> outline;
    const auto follow_rise = [&](Index y, Index x, Index dy, Index dx) {
      for (Index step = 0; step < kMaxOutlineWidth; ++step) {
        outline.push_back(y * gray_.width() + x);
        y += dy;
        x += dx;
        const bool is_inside = y >= 0 && y < gray_.height() && x >= 0 && x < gray_.width();
        if (!is_inside || gray_.row(y)[x] <= gray_[outline.back()]) return;
      }
    };
    runs_.for_each_contact(gray_.height(), Connectivity::faces, [&](const Contact& contact) {
      if (get_component(contact.earlier).region == get_component(contact.later).region) return;
      const Index dx = contact.later < runs_.row_start(contact.row + 1) ? 1 : 0;
      const Index dy = 1 - dx;
      for (Index x = contact.x; x < contact.x + contact.length; ++x) {
        follow_rise(contact.row, x, -dy, -dx);
        follow_rise(contact.row + dy, x + dx, dy, dx);
      }
    });
    for (const Index pixel : outline) gray_[pixel] = paper_;
  }

  ArrayView<Byte> gray_;
  Byte threshold_;
  Byte paper_;
  int threads_;
  Runs runs_;
  Components labels_;
  Vector<Component> components_;
  std::int32_t region_count_ = 0;
};

/// The intensities of dark lines near something much lighter.
struct LineStatistics {
  WeightedHistogram thresholds;
  WeightedHistogram light_intensities;

  void add(const LineStatistics& other) {
    thresholds.add(other.thresholds);
    light_intensities.add(other.light_intensities);
  }
};

struct Minimum {
  Byte value = 255;

  void add(const Minimum& other) { value = std::min(value, other.value); }
};

/// Returns an array that is nonzero near each block that has a pixel below `threshold` and is
/// connected to one of the `lines`. That omits the page's other text, which has most of the runs.
ByteArray find_search_mask(ByteView lines, ByteView min_intensity, Byte threshold, int threads) {
  const Index width = lines.width();
  const auto encode = [&](Index top, Index count, Runs& band) {
    const ByteArray is_dark(make_box_2d(count, width), 1, 1);
    dispatch<mark_dark>(min_intensity.row(top), is_dark.size(), threshold, is_dark.data());
    band.append_rows<Byte>(is_dark.data(), count, width, 0);
  };
  const Blobs blobs(build_runs(lines.height(), width, threads, encode), {lines.shape(), {}, 2},
                    threads);
  const auto line_minima = reduce_rows<Minimum>(
      lines.shape(), blobs.count, threads, [&](const Index3&, Index y, auto& band) {
        std::for_each(blobs.runs.row(y), blobs.runs.row(y + 1), [&](const Run& run) {
          band[run.label].add(
              {*std::min_element(lines.row(y) + run.first, lines.row(y) + run.end)});
        });
      });
  const ByteArray mask(lines.box(), 1, 0);
  blobs.runs.for_each([&](Index y, std::int32_t i) {
    const Run& run = blobs.runs[i];
    if (line_minima[run.label].value < threshold)
      std::fill_n(mask.row(y) + run.first, run.length(), 1);
  });
  return dilate(mask, 4, threads);  // which includes the counters of large letters
}

}  // namespace

LetterEvidence find_light_letters(ArrayView<Byte> gray, int threshold, int threads) {
  const auto level = static_cast<Byte>(threshold);
  InvertedRegions regions(gray, level, level, threads);
  const bool has_region = regions.find_regions(ByteArray(gray.box().downscaled(kBlockShape), 1, 1));
  return {regions.has_dark_component(&Component::has_concave_holes), has_region,
          regions.is_light_text()};
}

void invert_dark_regions(ArrayView<Byte> gray, const Gradients& gradients, int threads) {
  if (std::min(gray.height(), gray.width()) <= 2 * kBlockSize) return;  // no letter fits
  // The background of light text contains long dark lines of blocks close to something much
  // lighter. Most pages have none, which spares them the search.
  const ByteArray lines =
      find_dark_lines(gradients.max_intensity, 9, {MorphologyStep::dilation}, threads);
  const ByteArray nearby_max = dilate(gradients.max_intensity, 4, threads);
  const auto statistics = accumulate_chunks<LineStatistics>(
      lines.size(), kTaskSize, threads, [&](Index first, Index count, LineStatistics& sum) {
        for (Index i = first; i < first + count; ++i) {
          if (lines[i] + 16 > nearby_max[i] * 3 / 4) continue;
          // The threshold is below the middle, so that thin letters stay whole.
          sum.thresholds.add((2 * lines[i] + nearby_max[i]) / 3);
          sum.light_intensities.add(nearby_max[i]);
        }
      });
  const auto paper = static_cast<Byte>(statistics.light_intensities.compute_quantile(0.75));
  if (paper == 0) return;
  // A threshold that equals the level of a straight, blurred edge makes the outline ragged, so a
  // component that has letters gets a second attempt.
  const auto lower = static_cast<Byte>(statistics.thresholds.compute_quantile(0.75));
  for (const Byte threshold : {lower, static_cast<Byte>((3 * lower + paper) / 4)}) {
    InvertedRegions regions(gray, threshold, paper, threads);
    if (regions.find_regions(
            find_search_mask(lines, gradients.min_intensity, threshold, threads))) {
      for (const Box& band :
           find_row_bands(regions.invert_regions(), 1, kMaxOutlineWidth / kBlockSize + 1))
        gradients.update(gray, band.upscaled({1, kBlockSize, gray.width()}).intersected(gray.box()),
                         threads);
      return;
    }
    if (!regions.has_dark_component(&Component::has_letters)) return;
  }
}

}  // namespace spectralcut::engines::binarize
