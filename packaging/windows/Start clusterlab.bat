@echo off
setlocal
title clusterlab
if not exist "%~dp0python\python.exe" goto not_extracted
set "CLUSTERLAB_MODEL_DIR=%~dp0models"
echo Starting clusterlab. The first start can take a minute.
"%~dp0python\python.exe" -m clusterlab.cli %*
if errorlevel 1 goto exit_with_error
exit /b 0

:not_extracted
echo clusterlab cannot start from inside the zip, or away from its "python" folder.
echo Right-click the zip, choose "Extract All", and double-click "Start clusterlab" in the new folder.

:exit_with_error
pause
exit /b 1
