#include "features/pipeline/encoder.hpp"

#include <c10/core/Event.h>
#include <c10/core/StreamGuard.h>
#include <c10/core/impl/VirtualGuardImpl.h>

#include <future>

#include "features/dictionary/dictionary.hpp"
#include "features/dictionary/input_reader.hpp"
#include "features/formats/weight_files.hpp"

namespace mechgraph {
namespace {

/// Encodes on another thread, and on a GPU in another stream, so that the dictionary and the copies of its codes to the
/// host overlap the model's next batch. `side` is made once: the allocator keeps a pool for each stream.
std::future<Encoded> encode_aside(const Dictionary& dictionary, const Tensor& inputs,
                                  std::optional<c10::Stream>& side) {
  const Tensor kept = inputs.clone();  // the reader reuses its buffer
  if (!kept.is_cuda()) return std::async(std::launch::async, [&dictionary, kept] { return dictionary.encode(kept); });
  const c10::impl::VirtualGuardImpl streams(kept.device().type());
  if (!side) side = streams.getStreamFromGlobalPool(kept.device());
  c10::Event copied(kept.device().type());
  copied.record(streams.getStream(kept.device()));
  copied.block(*side);
  // `encode` ends with a copy that waits for the stream, so `kept` is not freed while in use.
  return std::async(std::launch::async, [&dictionary, kept, stream = *side] {
    const c10::StreamGuard guard(stream);
    return dictionary.encode(kept);
  });
}

}  // namespace

EncodeFunction load_encoder(const PretrainedDictionary& dictionary, const Device& device) {
  const auto autoencoder = std::make_shared<const Dictionary>(dictionary.config, read_weights(dictionary), device);
  const auto reader = std::make_shared<InputReader>(*dictionary.model.checkpoint(), dictionary.recipe, device);
  return [autoencoder, reader, overlap = !device.is_tuned(),
          side = std::optional<c10::Stream>()](const Ragged<TokenId>& documents) mutable {
    Encoded encoded;
    std::future<Encoded> previous;
    reader->read(documents, [&](const Tensor& inputs) {
      if (previous.valid()) encoded.append(previous.get());

      if (overlap) {
        previous = encode_aside(*autoencoder, inputs, side);
      } else {
        encoded.append(autoencoder->encode(inputs));
      }
    });
    if (previous.valid()) encoded.append(previous.get());
    return reader->with_masked_rows(std::move(encoded), documents);
  };
}

}  // namespace mechgraph
