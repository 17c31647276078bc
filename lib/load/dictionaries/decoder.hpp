#pragma once

#include "base/ragged.hpp"
#include "load/dictionaries/locate.hpp"

namespace mechgraph {

struct DecoderRows {
  /// A row of d_out values for each feature. For a cross-layer transcoder, the sum over the layers that it writes to.
  Ragged<float> rows;
  /// A hash of the dictionary's files, the decoder's included.
  std::string sha256;
};

/// The file with the decoder of one layer of a cross-layer transcoder.
struct CrossLayerDecoder {
  /// Downloads it, if it is missing.
  CrossLayerDecoder(const DictionaryFiles& files, const HubSettings& hub);

  Path file;
  std::string sha256;
};

DecoderRows read_decoder(const DictionaryFiles& files, const HubSettings& hub);

}  // namespace mechgraph
