#include "spectralcut/minimum_cut.hpp"

#include <algorithm>

#include "core/errors.hpp"
#include "graph/grid_cut.hpp"

namespace spectralcut {

std::vector<std::uint8_t> minimum_cut(Index rows, Index columns,
                                      const std::vector<std::int16_t>& terminals,
                                      const std::vector<std::int16_t>& links) {
  constexpr Index kMaxLength = 40'000;  // so that nodes have 32-bit indices
  require_between<Index>("rows", rows, 1, kMaxLength);
  require_between<Index>("columns", columns, 1, kMaxLength);
  const Index node_count = rows * columns;
  if (static_cast<Index>(terminals.size()) != node_count || links.size() != 4 * terminals.size()) {
    fail("a grid of ", node_count,
         " nodes needs as many terminals and four times as many links, got ", terminals.size(),
         " and ", links.size());
  }
  for (const int capacity : links) require_between<int>("a link", capacity, 0, kMaxLinkCapacity);

  GridCut cut;
  cut.resize(rows + 2, columns + 2);
  const auto get_padded_index = [&](Index y) { return (y + 1) * (columns + 2) + 1; };
  for (Index y = 0; y < rows; ++y) {
    std::copy_n(&terminals[y * columns], columns, cut.terminals() + get_padded_index(y));
    for (int direction = 0; direction < 4; ++direction) {
      std::copy_n(&links[direction * node_count + y * columns], columns,
                  cut.links(direction) + get_padded_index(y));
    }
  }
  const std::uint8_t* padded_sides = cut.solve();
  std::vector<std::uint8_t> is_source_side(node_count);
  for (Index y = 0; y < rows; ++y)
    std::copy_n(padded_sides + get_padded_index(y), columns, &is_source_side[y * columns]);
  return is_source_side;
}

}  // namespace spectralcut
