#include "model/state_dict.hpp"

#include <c10/core/CPUAllocator.h>
#include <torch/csrc/jit/serialization/unpickler.h>

#include "base/error.hpp"
#include "hub/zip_file.hpp"

namespace mechgraph {
namespace {

using namespace std::string_view_literals;

constexpr Index max_pickle_bytes = Index{1} << 24;

/// libtorch reads any OrderedDict as None, and a module's state_dict() is one. So this drops that None and starts a
/// plain dictionary in its place, and ends before the attribute _metadata, which holds more of them.
std::string with_plain_dictionary(std::string pickle) {
  constexpr auto ordered =
      "\x80\x02"
      "ccollections\nOrderedDict\nq\0)R"sv;
  if (!pickle.starts_with(ordered)) return pickle;
  pickle.insert(ordered.size(), "}");
  // The items end in SETITEMS, and the attributes then start with EMPTY_DICT and its number in the memo.
  const std::size_t name = pickle.find("X\x09\0\0\0_metadata"sv);
  const std::size_t end = name == std::string::npos ? pickle.size() - 1 : pickle.rfind("u}", name) + 1;
  return pickle.substr(0, end) + "\x86.";  // TUPLE2 of the None and the dictionary, and STOP
}

/// One past the last byte of its storage that a tensor reads.
double extent_of(const Tensor& tensor) {
  auto last = static_cast<double>(tensor.storage_offset());
  for (Index i = 0; i < tensor.dim(); ++i) last += static_cast<double>(tensor.size(i) - 1) * std::abs(tensor.stride(i));
  return (last + 1) * static_cast<double>(tensor.element_size());
}

}  // namespace

std::map<std::string, Tensor> read_state_dict(const Path& file, bool with_values) try {
  const ZipFile archive(file);
  // All members lie in one folder, of any name.
  const std::string first = archive.members().empty() ? "" : archive.members().begin()->first;
  const std::string folder = first.substr(0, first.find('/') + 1);
  if (archive.size_of(folder + "data.pkl") > max_pickle_bytes)
    bad_input("{}: its pickle has over 16 MiB", file.string());
  std::string pickle(archive.size_of(folder + "data.pkl"), '\0');
  archive.read(folder + "data.pkl", pickle);
  pickle = with_plain_dictionary(pickle);

  std::size_t position = 0;
  const auto read_pickle = [&](char* out, std::size_t size) {
    const std::size_t copied = pickle.copy(out, size, position);
    position += copied;
    return copied;
  };
  const auto refuse_type = [&](const c10::QualifiedName& name) -> c10::StrongTypePtr {
    bad_input("{} holds an object of {}, but must be a dictionary of tensors. Save the state_dict() alone",
              file.string(), name.qualifiedName());
  };
  std::map<const void*, Index> storage_bytes;
  const auto read_storage = [&](const std::string& key) {
    const std::string member = folder + "data/" + key;
    at::DataPtr memory = c10::GetCPUAllocator()->allocate(archive.size_of(member));
    storage_bytes[memory.get()] = archive.size_of(member);
    if (with_values) archive.read(member, std::span(static_cast<char*>(memory.get()), archive.size_of(member)));
    return memory;
  };
  c10::IValue value = torch::jit::Unpickler(read_pickle, refuse_type, nullptr, read_storage, at::kCPU).parse_ivalue();
  if (value.isTuple() && value.toTupleRef().size() == 2) value = c10::IValue(value.toTupleRef().elements()[1]);

  std::map<std::string, Tensor> tensors;
  for (const auto& entry : value.toGenericDict()) {
    const std::string& name = entry.key().toStringRef();
    if (!entry.value().isTensor()) {
      bad_input("{}: {} is not a tensor. Is this a backup of a training, not its result?", file.string(), name);
    }
    const Tensor& tensor = tensors[name] = entry.value().toTensor().detach();
    if (extent_of(tensor) > static_cast<double>(storage_bytes[tensor.storage().data()])) {
      bad_input("{} is damaged: {} is larger than its data", file.string(), name);
    }
  }
  return tensors;
} catch (const c10::Error& error) {
  const std::string_view cause = error.what_without_backtrace();
  bad_input(
      "{} is not a dictionary of tensors that libtorch can read ({}). Save dict(model.state_dict()) with torch.save",
      file.string(), cause.substr(0, std::min<std::size_t>(cause.find('\n'), 200)));
}

}  // namespace mechgraph
