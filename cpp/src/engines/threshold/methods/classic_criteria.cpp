#include "core/compiler.hpp"
#include "engines/threshold/methods/interval_dp.hpp"
#include "engines/threshold/methods/methods.hpp"

namespace spectralcut::engines::threshold {
namespace {

/// Prefix sums with separate rounding errors. The total of a class is the difference of two sums,
/// and must stay accurate when it is much smaller than they are.
struct CompensatedPrefixSum {
  double* rounded;
  double* error;

  template <class Term>
  CompensatedPrefixSum(int size, const Term& term, Scratch& scratch)
      : rounded(scratch.allocate<double>(size + 1)), error(scratch.allocate<double>(size + 1)) {
    dispatch<fill_terms<Term>>(term, size, error + 1);
    double total = rounded[0] = 0;
    double total_error = error[0] = 0;
    for (int i = 1; i <= size; ++i) {
      const double sum = total + error[i];
      const double added = sum - total;
      total_error += (total - (sum - added)) + (error[i] - added);
      rounded[i] = total = sum;
      error[i] = total_error;
    }
  }

  template <class Term>
  SPECTRALCUT_KERNEL static void fill_terms(Term term, int size,
                                            double* SPECTRALCUT_RESTRICT terms) {
    for (int i = 0; i < size; ++i) terms[i] = term(i);
  }

  SPECTRALCUT_KERNEL double operator()(int first, int end) const {
    return (rounded[end] - rounded[first]) + (error[end] - error[first]);
  }
};

struct EntropyGain {
  static constexpr bool kMonge = false;
  const double* count;
  CompensatedPrefixSum count_log_count;

  SPECTRALCUT_KERNEL double operator()(int first, int end) const {
    const double pixels = simd_max(count[end] - count[first], 1.0);
    // The constant scales the tolerance for ties to the size of the two terms that cancel.
    return 64 + precise_log(pixels) - count_log_count(first, end) / pixels;
  }
};

/// The log-likelihood of a class. Its variance includes `bin_variance`, so it is never zero.
struct LikelihoodGain {
  static constexpr bool kMonge = false;
  CumulativeMoments moments;
  CompensatedPrefixSum squares;
  double bin_variance;

  SPECTRALCUT_KERNEL double operator()(int first, int end) const {
    const double pixels = simd_max(moments.count[end] - moments.count[first], 1.0);
    const double sum = moments.sum[end] - moments.sum[first];
    const double scatter = simd_max(squares(first, end) * pixels - sum * sum, 0.0);
    const double squared = pixels * pixels;
    return pixels * (64 + precise_log(squared * squared / (scatter + bin_variance * squared)));
  }
};

}  // namespace

Cuts find_otsu_cuts(const Levels& levels, int classes, Scratch& scratch) {
  return find_best_cuts(VarianceGain{accumulate_moments(levels, scratch)}, levels, classes,
                        scratch);
}

Cuts find_kapur_cuts(const Levels& levels, int classes, Scratch& scratch) {
  const int exact_bins = classes == 2 ? Histogram::kMaxBins : kMaxFineLevels;
  const Nodes bins = pool_levels(levels, levels.discrete ? exact_bins : kByteLevels, scratch);
  const auto term = [count = bins.count](int i)
                        SPECTRALCUT_KERNEL_LAMBDA { return count[i] * precise_log(count[i]); };
  const EntropyGain gain{accumulate_moments(bins, scratch).count, {bins.size, term, scratch}};
  return bins.to_level_cuts(find_best_cuts(gain, bins, classes, scratch));
}

Cuts find_kittler_cuts(const Levels& levels, int classes, Scratch& scratch) {
  const bool unpooled = classes == 2 && levels.discrete;
  const Nodes bins = pool_levels(levels, unpooled ? Histogram::kMaxBins : kMaxFineLevels, scratch);
  const CumulativeMoments moments = accumulate_moments(bins, scratch);
  const auto term = [&](int i) {
    const double distance = bins.position[i] - moments.center;
    return bins.count[i] * distance * distance;
  };
  const double width = estimate_bin_width(bins, scratch);
  const LikelihoodGain gain{moments, {bins.size, term, scratch}, width * width / 12};
  return bins.to_level_cuts(find_best_cuts(gain, bins, classes, scratch));
}

}  // namespace spectralcut::engines::threshold
