// Each method requires at least two levels, and `classes` <= `levels.max_class_count()`.
#pragma once

#include "core/vector_math.hpp"
#include "engines/threshold/methods/nodes.hpp"
#include "image/gray_source.hpp"

namespace spectralcut::engines::threshold {

/// Spectral clustering of the gray levels by Dcut (Zou, Chen, Feng, Liu and Tang).
Cuts find_dcut_cuts(const Levels& levels, int classes, const DcutOptions& options,
                    Scratch& scratch);

/// The contribution of one class to the between-class variance.
struct VarianceGain {
  static constexpr bool kMonge = true;
  CumulativeMoments moments;

  SPECTRALCUT_KERNEL double operator()(int first, int end) const {
    const double sum = moments.sum[end] - moments.sum[first];
    return sum * sum / simd_max(moments.count[end] - moments.count[first], 1.0);
  }
};

/// Greatest between-class variance (Otsu 1979). Exact, in O(classes n log n).
Cuts find_otsu_cuts(const Levels& levels, int classes, Scratch& scratch);

/// Greatest sum of class entropies (Kapur, Sahoo and Wong 1985). Exact, in O(classes n^2).
Cuts find_kapur_cuts(const Levels& levels, int classes, Scratch& scratch);

/// Least error under Gaussian classes (Kittler and Illingworth 1986). Exact, in O(classes n^2).
Cuts find_kittler_cuts(const Levels& levels, int classes, Scratch& scratch);

/// Least cross-entropy, by the iteration of Li and Tam (1998). Two classes.
Cuts find_li_cuts(const Levels& levels, Scratch& scratch);

/// The bin farthest below the line from the peak to the end of the longer tail (Zack, Rogers and
/// Latt 1977). Two classes.
Cuts find_triangle_cuts(const Levels& levels, Scratch& scratch);

/// Least normalized cut of a graph that joins nearby pixels (Tao, Jin and Zhang 2008).
Cuts find_tao_cuts(const Levels& levels, int classes, const Histogram& histogram,
                   const GraySource& pixels, int threads, Scratch& scratch);

}  // namespace spectralcut::engines::threshold
