// LOBPCG (Knyazev, 2001) with a multigrid preconditioner. Each level starts from the vectors of the
// coarser one. A Cholesky factor would fill in on any graph that is not nearly planar, and plain
// Lanczos needs thousands of steps on one that is.
#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "core/parallel.hpp"
#include "core/random.hpp"
#include "linalg/multigrid.hpp"

namespace spectralcut::linalg {
namespace {

// A level needs enough nodes for three blocks of vectors, and small graphs are solved densely.
constexpr std::size_t kNodesPerVector = 6;
constexpr std::size_t kMaxDenseNodes = 100;
// Guard vectors widen the eigengap that governs the convergence of the last requested vector.
constexpr std::size_t kVectorsPerGuard = 8;
constexpr int kMaxIterations = 300;
// A coarse level only supplies initial vectors.
constexpr int kMaxCoarseIterations = 8;
constexpr double kCoarseTolerance = 0.1;
// Eigenvalues lie between 0 and 2, so rounding hides smaller differences.
constexpr double kMinSpread = 1e-12;
// Eigenvalues closer than this fraction of the spread give equally good cuts.
constexpr double kMinRelativeGap = 0.03;
// A vector needs this fraction of its squared norm to be orthogonal to the earlier ones.
constexpr double kMinIndependentFraction = 1e-9;
// Rows are processed in runs that fit in the cache, by a fixed number of tasks.
constexpr std::size_t kRun = 128;
constexpr Index kTasks = 16;
constexpr Index kMinTaskRows = 2048;

using Panels = std::vector<Panel>;

/// Adds the products of the lanes of `left` with those of `right`, each row times its weight, to
/// the 4 x 4 block at `sums`.
template <class Weight>
SPECTRALCUT_KERNEL void add_products(const Quad* left, const Quad* right, std::size_t count,
                                     Weight weight, double* sums, std::size_t stride) {
  std::array<Quad, kPanelWidth> block{};
  for (std::size_t i = 0; i < count; ++i) {
    const Quad& a = left[i];
    const Quad& b = right[i];
    const double factor = weight(i);
    SPECTRALCUT_LANES(4)
    for (std::size_t lane = 0; lane < kPanelWidth; ++lane) {
      const double entry = factor * b[lane];
      block[0][lane] += a[0] * entry;
      block[1][lane] += a[1] * entry;
      block[2][lane] += a[2] * entry;
      block[3][lane] += a[3] * entry;
    }
  }
  for (std::size_t row = 0; row < kPanelWidth; ++row) {
    for (std::size_t lane = 0; lane < kPanelWidth; ++lane)
      sums[row * stride + lane] += block[row][lane];
  }
}

/// The lower triangles of V'AV and V'MV.
struct Projection {
  Matrix energies;
  Matrix overlaps;
};

SPECTRALCUT_KERNEL void project_kernel(const Panels& vectors, const Panels& products,
                                       const double* masses, std::size_t first, std::size_t last,
                                       Projection& sums) {
  const std::size_t size = sums.energies.rows();
  for (std::size_t run = first; run < last; run += kRun) {
    const std::size_t count = std::min(kRun, last - run);
    for (std::size_t a = 0; a < size; a += kPanelWidth) {
      const Quad* left = &vectors[a / kPanelWidth][run];
      for (std::size_t b = 0; b <= a; b += kPanelWidth) {
        add_products(
            left, &products[b / kPanelWidth][run], count, [](std::size_t) { return 1.0; },
            &sums.energies(a, b), size);
        add_products(
            left, &vectors[b / kPanelWidth][run], count,
            [=](std::size_t i) { return masses[run + i]; }, &sums.overlaps(a, b), size);
      }
    }
  }
}

/// Adds to `sums` the panels [begin, end), weighted by four columns of `coefficients`.
SPECTRALCUT_KERNEL void add_combination(const Panels& panels, std::size_t begin, std::size_t end,
                                        const Matrix& coefficients, std::size_t column,
                                        std::size_t run, std::size_t count, Quad* sums) {
  for (std::size_t p = begin; p < end; ++p) {
    std::array<Quad, kPanelWidth> block;
    for (std::size_t row = 0; row < kPanelWidth; ++row)
      std::copy_n(&coefficients(p * kPanelWidth + row, column), kPanelWidth,
                  block[row].lanes.begin());
    const Quad* rows = &panels[p][run];
    for (std::size_t i = 0; i < count; ++i) {
      const Quad a = rows[i];
      SPECTRALCUT_LANES(4)
      for (std::size_t lane = 0; lane < kPanelWidth; ++lane) {
        sums[i][lane] += (a[0] * block[0][lane] + a[1] * block[1][lane]) +
                         (a[2] * block[2][lane] + a[3] * block[3][lane]);
      }
    }
  }
}

/// The first third of `panels` becomes the linear combination, and the last third its update.
SPECTRALCUT_KERNEL void combine_kernel(Panels& panels, const Matrix& coefficients,
                                       std::size_t first, std::size_t last, Panel& scratch) {
  const std::size_t block = panels.size() / 3;
  for (std::size_t run = first; run < last; run += kRun) {
    const std::size_t count = std::min(kRun, last - run);
    for (std::size_t p = 0; p < block; ++p) {
      Quad* update = &scratch[2 * p * kRun];
      std::fill_n(update, count, Quad{});
      add_combination(panels, block, coefficients.rows() / kPanelWidth, coefficients,
                      p * kPanelWidth, run, count, update);
      std::copy_n(update, count, update + kRun);
      add_combination(panels, 0, block, coefficients, p * kPanelWidth, run, count, update + kRun);
    }
    for (std::size_t p = 0; p < block; ++p) {
      std::copy_n(&scratch[2 * p * kRun], count, &panels[2 * block + p][run]);
      std::copy_n(&scratch[(2 * p + 1) * kRun], count, &panels[p][run]);
    }
  }
}

SPECTRALCUT_KERNEL void residual_kernel(const Panel& vectors, const Panel& products,
                                        const double* masses, Quad values, Panel& residuals) {
  for (std::size_t i = 0; i < vectors.size(); ++i)
    residuals[i] = products[i] - masses[i] * vectors[i] * values;
}

SPECTRALCUT_KERNEL void center_kernel(const double* masses, Panel& vectors) {
  Quad sum;
  double mass = 0.0;
  for (std::size_t i = 0; i < vectors.size(); ++i) {
    sum = sum + masses[i] * vectors[i];
    mass += masses[i];
  }
  const Quad mean = 1.0 / mass * sum;
  for (Quad& row : vectors) row = row - mean;
}

/// Rows that are orthonormal under `overlaps`, by Gram-Schmidt in the vectors' order.
Matrix compute_orthonormal_basis(const Matrix& overlaps) {
  const std::size_t size = overlaps.rows();
  Matrix rows(0, size);
  std::vector<double> components(size);
  std::vector<double> row(size);
  for (std::size_t j = 0; j < size; ++j) {
    multiply(rows, overlaps.row(j), components.data());
    const double remainder =
        overlaps(j, j) - dot(components.data(), components.data(), rows.rows());
    if (!(remainder > kMinIndependentFraction * overlaps(j, j))) continue;
    std::fill(row.begin(), row.end(), 0.0);
    add_rows(rows, components.data(), row.data());
    row[j] = -1.0;
    rows.resize_rows(rows.rows() + 1);
    for (std::size_t i = 0; i <= j; ++i) rows(rows.rows() - 1, i) = row[i] / std::sqrt(remainder);
  }
  return rows;
}

/// The iteration on one level. Its panels are three blocks: the current vectors, their
/// preconditioned residuals, and their last updates.
class Lobpcg {
 public:
  Lobpcg(Multigrid& grid, std::size_t level, Panels start, bool centered, int threads)
      : grid_(grid),
        level_(level),
        centered_(centered),
        threads_(threads),
        block_(start.size()),
        nodes_(static_cast<Index>(start[0].size())),
        task_rows_(std::max(kMinTaskRows, divide_up(nodes_, kTasks))),
        vectors_(std::move(start)) {
    while (vectors_.size() < 3 * block_) vectors_.emplace_back(nodes_);
    while (products_.size() < 3 * block_) products_.emplace_back(nodes_);
    for (std::size_t p = 0; p < block_; ++p) update_product(p);
    apply_rayleigh_ritz(1);
  }

  /// Iterates until the first `count` vectors converge. The others only accelerate that.
  void run(std::size_t count, double tolerance, int max_iterations) {
    for (int iteration = 0; iteration < max_iterations; ++iteration) {
      const std::vector<double> before = values_;
      const double lowest = centered_ ? 0.0 : values_[0];
      const double spread = std::max(values_[count] - lowest, kMinSpread);
      grid_.set_target_interval(lowest, spread);
      for (std::size_t p = 0; p < block_; ++p) find_directions(p);
      // On the finest level, A_ii / M_ii is the same for all nodes.
      if (iteration == 0 && level_ > 0) add_weak_node_vectors();
      apply_rayleigh_ritz(iteration == 0 && level_ == 0 ? 2 : 3);
      // Rotating a vector by an angle lowers its Ritz value by the squared angle times the gap.
      double decrease = 0.0;
      for (std::size_t j = 0; j < count; ++j) decrease = std::max(decrease, before[j] - values_[j]);
      const double gap = std::max(values_[count] - values_[count - 1], kMinRelativeGap * spread);
      if (decrease <= tolerance * tolerance * gap) break;
    }
  }

  const std::vector<double>& values() const { return values_; }
  const Panel& panel(std::size_t p) const { return vectors_[p]; }

 private:
  void find_directions(std::size_t p) {
    Quad values;
    std::copy_n(&values_[p * kPanelWidth], kPanelWidth, values.lanes.begin());
    Panel& residuals = products_[block_ + p];
    dispatch<residual_kernel>(vectors_[p], products_[p], grid_.masses(level_).data(), values,
                              residuals);
    grid_.precondition(level_, residuals, vectors_[block_ + p]);
    update_product(block_ + p);
  }

  /// A weakly coupled node has a localized eigenvector, which the coarser level cannot represent
  /// and the residuals hardly show. In the first iteration, the unit vectors of such nodes replace
  /// the last updates.
  void add_weak_node_vectors() {
    const std::vector<std::size_t> weak_nodes =
        grid_.find_weakest_nodes(level_, block_ * kPanelWidth);
    for (std::size_t p = 0; p < block_; ++p) {
      Panel& panel = vectors_[2 * block_ + p];
      std::fill(panel.begin(), panel.end(), Quad{});
      for (std::size_t lane = 0; lane < kPanelWidth; ++lane)
        panel[weak_nodes[p * kPanelWidth + lane]][lane] = 1.0;
      update_product(2 * block_ + p);
    }
  }

  void update_product(std::size_t p) {
    if (centered_) dispatch<center_kernel>(grid_.masses(level_).data(), vectors_[p]);
    grid_.multiply(level_, vectors_[p], products_[p]);
  }

  Projection project(std::size_t size) const {
    std::vector<Projection> partials(divide_up(nodes_, task_rows_), {{size, size}, {size, size}});
    parallel_chunks(nodes_, task_rows_, threads_, [&](Index first, Index count, int) {
      dispatch<project_kernel>(vectors_, products_, grid_.masses(level_).data(), first,
                               first + count, partials[first / task_rows_]);
    });
    Projection total{{size, size}, {size, size}};
    for (std::size_t a = 0; a < size; ++a) {
      for (std::size_t b = 0; b <= a; ++b) {
        for (const Projection& partial : partials) {
          total.energies(b, a) = total.energies(a, b) += partial.energies(a, b);
          total.overlaps(b, a) = total.overlaps(a, b) += partial.overlaps(a, b);
        }
      }
    }
    return total;
  }

  /// Performs the Rayleigh-Ritz step on the first `blocks` blocks.
  void apply_rayleigh_ritz(std::size_t blocks) {
    const std::size_t width = block_ * kPanelWidth;
    const Projection projection = project(blocks * width);
    const Matrix rows = compute_orthonormal_basis(projection.overlaps);
    if (rows.rows() < width) throw std::runtime_error("the eigensolver's vectors became dependent");
    const Matrix columns = transposed<double>(rows);
    Matrix negated = multiply(multiply(rows, projection.energies), columns);
    std::for_each(negated.data(), negated.row(negated.rows()), [](double& x) { x = -x; });
    const Eigenpairs best = compute_dense_eigenpairs(negated, width);
    values_ = best.values;
    for (double& value : values_) value = -value;
    const Matrix coefficients = multiply(columns, best.vectors);
    parallel_chunks(nodes_, task_rows_, threads_, [&](Index first, Index count, int) {
      Panel scratch(2 * block_ * kRun);
      dispatch<combine_kernel>(vectors_, coefficients, first, first + count, scratch);
      dispatch<combine_kernel>(products_, coefficients, first, first + count, scratch);
    });
  }

  Multigrid& grid_;
  std::size_t level_;
  bool centered_;  ///< The vectors are kept orthogonal to the constant one.
  int threads_;
  std::size_t block_;  ///< The number of panels in each block.
  Index nodes_;
  Index task_rows_;
  Panels vectors_;
  Panels products_;  ///< A times the vectors.
  std::vector<double> values_;
};

/// Returns noise with equal expected M-norm at every node, which is independent for any masses.
Panels make_random_panels(std::size_t panels, const std::vector<double>& masses) {
  Random random(0);
  Panels start(panels, Panel(masses.size()));
  for (std::size_t i = 0; i < masses.size(); ++i) {
    for (Panel& panel : start) {
      for (double& entry : panel[i].lanes) entry = (random.uniform() - 0.5) / std::sqrt(masses[i]);
    }
  }
  return start;
}

Eigenpairs solve_densely(const CsrGraph& graph, double mu, std::size_t count) {
  std::vector<double> scales = compute_degrees(graph);
  for (double& scale : scales) scale = 1.0 / std::sqrt(scale + mu);
  Matrix normalized(graph.node_count(), graph.node_count());
  for (std::size_t i = 0; i < graph.node_count(); ++i) {
    for (std::size_t edge = graph.starts[i]; edge < graph.starts[i + 1]; ++edge)
      normalized(i, graph.neighbors[edge]) =
          graph.weights[edge] * scales[i] * scales[graph.neighbors[edge]];
  }
  Eigenpairs pairs = compute_dense_eigenpairs(normalized, count);
  scale_rows(pairs.vectors, scales);
  return pairs;
}

}  // namespace

Eigenpairs solve_sparse_cut_eigenproblem(const CsrGraph& graph, double mu, std::size_t count,
                                         double tolerance, int threads) {
  // Ncut's first vector is constant, so only the others are sought.
  const bool centered = mu == 0.0 && count > 1;
  const std::size_t unknown_count = centered ? count - 1 : count;
  const std::size_t panels = (unknown_count + unknown_count / kVectorsPerGuard) / kPanelWidth + 1;
  const std::size_t min_nodes = kNodesPerVector * kPanelWidth * panels;
  if (graph.node_count() <= std::max(kMaxDenseNodes, min_nodes))
    return solve_densely(graph, mu, count);

  Multigrid grid(graph, mu, threads);
  std::size_t level = grid.levels() - 1;
  while (grid.masses(level).size() < min_nodes) --level;
  Panels start = make_random_panels(panels, grid.masses(level));
  for (; level > 0; --level) {
    Lobpcg coarse(grid, level, std::move(start), centered, threads);
    coarse.run(unknown_count, kCoarseTolerance, kMaxCoarseIterations);
    start = {};
    for (std::size_t p = 0; p < panels; ++p)
      start.push_back(grid.prolongate(level - 1, coarse.panel(p)));
  }
  Lobpcg finest(grid, 0, std::move(start), centered, threads);
  finest.run(unknown_count, tolerance, kMaxIterations);

  const double total_mass = grid.masses(grid.levels() - 1)[0];
  Eigenpairs pairs{std::vector<double>(count, 1.0),
                   Matrix(graph.node_count(), count, 1.0 / std::sqrt(total_mass))};
  for (std::size_t j = 0; j < unknown_count; ++j) {
    const std::size_t column = count - unknown_count + j;
    pairs.values[column] -= finest.values()[j];
    const Panel& panel = finest.panel(j / kPanelWidth);
    for (std::size_t i = 0; i < panel.size(); ++i)
      pairs.vectors(i, column) = panel[i][j % kPanelWidth];
  }
  return pairs;
}

}  // namespace spectralcut::linalg
