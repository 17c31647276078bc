#include "storage/run_folder.hpp"

#include "base/files.hpp"
#include "base/hash.hpp"
#include "base/ini.hpp"
#include "storage/hdf5_reader.hpp"

namespace mechgraph {

void RunFolder::tidy() const {
  for (const Path& folder : {root, activations(), maps(), report()}) remove_unfinished_files(folder);
}

std::string fingerprint_of(std::string_view inputs, const Options& options) {
  return Hasher().add(inputs).add("\n").add(format_ini(options)).finish();
}

bool is_up_to_date(const Path& file, const std::string& format, const std::string& fingerprint) {
  return std::filesystem::exists(file) && Hdf5Reader(file, format).text_attribute("fingerprint") == fingerprint;
}

}  // namespace mechgraph
