<?xml version="1.0" encoding="UTF-8"?>
<component type="desktop-application">
  <id>org.streamscope.Streamscope</id>
  <name>Streamscope</name>
  <summary>See whether your CUDA streams overlap, and why not</summary>
  <metadata_license>CC0-1.0</metadata_license>
  <project_license>GPL-3.0-or-later</project_license>
  <description>
    <p>
      Streamscope draws the work of CUDA streams on a timeline as it runs, names the call that keeps the streams
      from overlapping, and predicts the time after the fix.
    </p>
    <ul>
      <li>Run lessons and your own workloads, and change a setting while they run</li>
      <li>Record an unmodified CUDA program, on this machine or on a GPU server</li>
      <li>Open traces from PyTorch, JAX, TensorFlow, Nsight Systems and nvprof</li>
      <li>Export pictures, tables and a report</li>
    </ul>
  </description>
  <launchable type="desktop-id">streamscope.desktop</launchable>
  <provides>
    <binary>streamscope</binary>
    <mediatype>application/x-streamscope-trace</mediatype>
  </provides>
  <content_rating type="oars-1.1"/>
</component>
