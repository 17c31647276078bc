#pragma once

#include "features/activations/part.hpp"
#include "features/graphs/oracle.hpp"

namespace mechgraph {

/// In parts of nine documents. `values` is [features][positions].
inline void write_parts(const Path& folder, const oracle::Text& text, const std::vector<std::vector<float>>& values) {
  make_folder(folder);
  Slice slice;
  for (Index i = 0, size = std::ssize(text.tokens); i < size; ++i) {
    if (i == 0 || text.documents[i] != text.documents[i - 1]) slice.document_starts.push_back(i);
    slice.tokens.push_back(text.tokens[i]);
    for (FeatureId id = 0; id < std::ssize(values); ++id) slice.codes.values.push_back({id, values[id][i]});
    slice.codes.end_row();
    if (i + 1 < size && text.documents[i + 1] / 9 == text.documents[i] / 9) continue;
    Hdf5Writer file(Communicator::self(), folder / part_name(i), part_format);
    write_part(file, slice);
    file.set_attribute("d_sae", std::ssize(values));
    file.commit();
    slice = {.first_position = i + 1};
  }
}

}  // namespace mechgraph
