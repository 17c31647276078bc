#pragma once

#include "base/ragged.hpp"
#include "features/formats/locate.hpp"

namespace mechgraph {

struct DecoderRows {
  /// A row of d_out values for each feature. For a cross-layer transcoder, the sum over the layers that it writes to.
  Ragged<float> rows;
  /// Of the dictionary's files, with that of the decoder.
  std::string sha256;
};

/// Downloads the decoder of a cross-layer transcoder, if that is missing.
DecoderRows read_decoder(const DictionaryFiles& files, const HubSettings& hub);

}  // namespace mechgraph
