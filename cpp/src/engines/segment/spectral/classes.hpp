// From the eigenvectors to classes.
#pragma once

#include "engines/segment/spectral/spectrum.hpp"

namespace spectralcut::engines::segment {

struct ClassModel {
  std::vector<float> scales;  ///< One for each eigenvector in use.
  bool unit_rows = true;
  FloatMatrix centers;  ///< One row for each cluster of the embedding.
  /// A class without a cluster is defined by its appearance alone: see rare_classes.cpp.
  std::vector<std::uint8_t> class_of_cluster;

  FloatMatrix means;             ///< One row per class: its mean appearance.
  std::vector<float> variances;  ///< Of appearance, summed over the channels.
  float pooled_variance = 0.0F;

  std::size_t size() const { return means.rows(); }
  bool has_cluster(std::size_t k) const {
    return std::count(class_of_cluster.begin(), class_of_cluster.end(), k) > 0;
  }
  /// The squared distance between two class means.
  double compute_separation(std::size_t a, std::size_t b) const;
  /// The variance of the union of two classes, of which `b` makes up `fraction`.
  double compute_union_variance(std::size_t a, std::size_t b, double fraction) const;
  /// Moves the clusters of `source`, which makes up `fraction` of the union, to `target`.
  void merge(std::size_t target, std::size_t source, double fraction);

  /// Converts the result of Embedder to the coordinates that are clustered, in place.
  void normalize(FloatMatrix& embedding) const;
  std::vector<std::uint8_t> classify(const Spectrum& spectrum,
                                     const FloatMatrix& coordinates) const;
};

/// `spectrum` was fitted on `nodes`, and `appearance` has one column for each of them.
ClassModel fit_classes(const Spectrum& spectrum, const Nodes& nodes, const FloatMatrix& appearance,
                       std::size_t class_count, const SegmentOptions& options);

struct Eigengap {
  std::size_t class_count = 2;
  double width = 0.0;
};

/// Finds the count, from 2 to `max_count`, after which the eigenvalues drop the most.
Eigengap find_eigengap(const Spectrum& spectrum, const Nodes& nodes, std::size_t max_count,
                       int threads);

}  // namespace spectralcut::engines::segment
